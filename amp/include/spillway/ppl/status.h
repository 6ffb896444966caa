#pragma once

namespace Concurrency {

enum task_group_status { not_complete, completed, canceled };
using task_status = task_group_status;

} // namespace Concurrency

namespace concurrency = Concurrency;
