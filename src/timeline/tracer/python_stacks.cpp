// Source: CPython's Include/cpython/pystate.h and Include/internal/pycore_frame.h, for x86-64.
#include "timeline/tracer/python_stacks.h"

#include <llvm/Support/ConvertUTF.h>

#include <dlfcn.h>
#include <filesystem>

namespace spillway {

/// Offsets in the interpreter's structs.
struct PythonStacks::Layout {
  std::string_view version;
  std::array<int, 2> top_frame; ///< from a thread's state, through one pointer or two
  int code;
  int caller;
  int position;
  bool counts_instructions = false; ///< else the position points into the code object
};

namespace {

constexpr std::array<PythonStacks::Layout, 5> layouts{{{"3.10.", {24, -1}, 32, 24, 96, true},
                                                       {"3.11.", {56, 8}, 32, 48, 56},
                                                       {"3.12.", {56, 0}, 0, 8, 56},
                                                       {"3.13.", {72, -1}, 0, 8, 56},
                                                       {"3.14.", {72, -1}, 0, 8, 56}}};
constexpr int type_of_object = 8;
constexpr int size_of_instances = 32; ///< in a type
constexpr int members_of_type = 240;
constexpr uintptr_t reference_tag = 3;
constexpr size_t deepest_stack = 64;
constexpr size_t most_stacks = 1 << 15;

struct Member {
  const char *name;
  int type;
  size_t offset;
  int flags;
  const char *description;
};

template <typename T = uintptr_t> T field(uintptr_t object, size_t offset) {
  return *reinterpret_cast<const T *>(object + offset);
}

template <typename Function> Function *python(const char *name) {
  return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, name));
}

std::string path_in(uintptr_t text) {
  std::wstring wide(4096, L'\0');
  wide.resize(std::max<ptrdiff_t>(0, python<ptrdiff_t(uintptr_t, wchar_t *, size_t)>(
                                         "PyUnicode_AsWideChar")(text, wide.data(), wide.size())));
  std::string name;
  llvm::convertWideToUTF8(wide, name);
  std::error_code gone;
  return name.starts_with('<') ? name : std::filesystem::absolute(name, gone).string();
}

} // namespace

PythonStacks::PythonStacks()
    : code_type_(reinterpret_cast<uintptr_t>(python<void>("PyCode_Type"))) {
  if (code_type_ == 0 || python<void>("_Py_RefTotal") != nullptr) return; // a debug build
  const std::string_view version = python<const char *()>("Py_GetVersion")();
  for (const Layout &layout : layouts)
    if (version.starts_with(layout.version) && version.find("free-threading") == version.npos)
      layout_ = &layout;
  if (layout_ == nullptr) return;
  for (const auto *member = field<const Member *>(code_type_, members_of_type);
       member->name != nullptr; ++member)
    if (member->name == std::string_view("co_filename")) file_offset_ = member->offset;
}

void PythonStacks::read_frames(uintptr_t thread) {
  frames_.clear();
  uintptr_t frame = thread;
  for (const int offset : layout_->top_frame)
    if (offset >= 0 && frame != 0) frame = field(frame, offset);
  for (; frame != 0 && frames_.size() < deepest_stack; frame = field(frame, layout_->caller)) {
    const uintptr_t code = field(frame, layout_->code) & ~reference_tag;
    if (code == 0 || field(code, type_of_object) != code_type_) continue;
    frames_.push_back(
        {code, field(code, file_offset_),
         layout_->counts_instructions
             ? uintptr_t{2} * field<int>(frame, layout_->position)
             : field(frame, layout_->position) - code - field(code_type_, size_of_instances)});
  }
}

uint32_t PythonStacks::here() {
  if (file_offset_ == 0) return 0;
  static auto *const is_running = python<int()>("Py_IsInitialized");
  static auto *const own_thread = python<uintptr_t()>("PyGILState_GetThisThreadState");
  read_frames(is_running() != 0 ? own_thread() : 0);
  if (const auto known = numbers_.find(frames_); known != numbers_.end()) return known->second;
  if (frames_.empty() || lines_.size() >= most_stacks) return 0;
  std::vector<Location> &lines = lines_.emplace_back();
  for (const auto &[code, file, position] : frames_)
    lines.push_back({path_in(file), python<int(uintptr_t, int)>("PyCode_Addr2Line")(
                                        code, static_cast<int>(position))});
  return numbers_[frames_] = lines_.size() - 1;
}

} // namespace spillway
