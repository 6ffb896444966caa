// Marks for Visual Studio's Concurrency Visualizer. They record nothing unless it is tracing the
// program, which on Linux it never is.
#pragma once

namespace Concurrency::diagnostic {

enum marker_importance {
  critical_importance = 1,
  high_importance,
  normal_importance = 4,
  low_importance
};

class marker_series {
public:
  template <class... Names> explicit marker_series(const Names &...) {}
  template <class... Kind> bool is_enabled(Kind...) const { return false; }
  template <class... Parts> void write_flag(const Parts &...) const {}
  template <class... Parts> void write_message(const Parts &...) const {}
  template <class... Parts> void write_alert(const Parts &...) const {}
};

class span {
public:
  template <class... Parts> explicit span(const marker_series &, const Parts &...) {}
};

} // namespace Concurrency::diagnostic

namespace concurrency = Concurrency;
