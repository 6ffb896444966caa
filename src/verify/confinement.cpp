// The part of sandbox.h that asks the kernel. See mount_namespaces(7), user_namespaces(7) and
// landlock(7).
#include "support/error.h"
#include "verify/sandbox.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace spillway {
namespace {

/// Drivers need these as they are, and they hold no file of the user's.
constexpr std::array kernel_folders{"/dev", "/proc", "/sys"};
/// These stay read-only. A socket cannot be reached through a layer, and /run holds the daemons'.
constexpr std::array system_folders{"/bin",   "/boot", "/etc",  "/lib",
                                    "/lib64", "/run",  "/sbin", "/usr"};
constexpr const char *shared_memory_folder = "/dev/shm";

void require(long result, std::string_view what) {
  if (result < 0) throw Error("{}: {}", what, std::strerror(errno));
}

bool is_under(const fs::path &path, const auto &folders) {
  return std::ranges::any_of(folders, [&](const char *folder) { return is_inside(path, folder); });
}

/// A name for a folder that holds when a mount hides it, and that has no comma or colon.
std::string pinned(const fs::path &folder) {
  const int descriptor = open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  require(descriptor, folder.string());
  return fmt::format("/proc/self/fd/{}", descriptor);
}

void enter_namespace() {
  const auto user = getuid();
  const auto group = getgid();
  if (unshare(CLONE_NEWNS) != 0) {
    require(unshare(CLONE_NEWUSER | CLONE_NEWNS), "no mount namespace");
    write_file("/proc/self/setgroups", "deny");
    write_file("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
    write_file("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
  }
  require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "no private mounts");
}

std::vector<fs::path> mount_points() {
  std::vector<fs::path> points;
  const std::unique_ptr<FILE, int (*)(FILE *)> table(setmntent("/proc/self/mounts", "r"),
                                                     endmntent);
  if (!table) throw Error("no table of mounts");
  while (const mntent *entry = getmntent(table.get())) points.emplace_back(entry->mnt_dir);
  return points;
}

/// In a user namespace, a mount's other flags must be asked for again.
void set_read_only(const fs::path &point, bool read_only) {
  struct statvfs status = {};
  if (statvfs(point.c_str(), &status) != 0) return; // nor can the command reach it
  if (((status.f_flag & ST_RDONLY) != 0) == read_only) return;
  const unsigned long kept = status.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  // EINVAL is for a mount that another hides.
  if (mount(nullptr, point.c_str(), nullptr,
            MS_REMOUNT | MS_BIND | kept | (read_only ? MS_RDONLY : 0), nullptr) != 0 &&
      errno != EINVAL)
    require(-1, point.string());
}

/// Covers folders with layers in memory that take their writes.
class Layers {
public:
  Layers(const fs::path &place, std::vector<fs::path> points) : points_(std::move(points)) {
    require(mount("tmpfs", place.c_str(), "tmpfs", 0, nullptr), "no tmpfs");
    place_ = pinned(place);
  }

  /// A layer would hide the mounts below its folder, so such a folder is covered in parts. What
  /// cannot be covered stays read-only.
  void cover(const fs::path &folder) {
    if (std::ranges::none_of(points_, [&](const fs::path &point) {
          return point != folder && is_inside(point, folder);
        }))
      return add_layer(folder);
    std::error_code unreadable;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder, unreadable))
      if (entry.symlink_status(unreadable).type() == fs::file_type::directory &&
          !is_under(entry, kernel_folders) && !is_under(entry, system_folders))
        cover(entry);
  }

private:
  void add_layer(const fs::path &folder) {
    struct stat status = {};
    if (stat(folder.c_str(), &status) != 0 || access(folder.c_str(), R_OK | X_OK) != 0) return;
    const std::string own = fmt::format("{}/{}", place_, count_++);
    fs::create_directories(own + "/upper");
    fs::create_directory(own + "/work");
    chmod((own + "/upper").c_str(), status.st_mode);
    const std::string options =
        fmt::format("lowerdir={0},upperdir={1}/upper,workdir={1}/work", pinned(folder), own);
    // In a user namespace, a layer can mark a folder as made anew only with the user's attributes.
    if (mount("overlay", folder.c_str(), "overlay", 0, (options + ",userxattr").c_str()) != 0)
      mount("overlay", folder.c_str(), "overlay", 0, options.c_str());
  }

  std::vector<fs::path> points_;
  std::string place_;
  int count_ = 0;
};

} // namespace

void confine_by_mounts(const SandboxJob &job) {
  fs::create_directory(job.folder / "layers");
  enter_namespace();
  Strings sources;
  for (const auto &[folder, seen_at] : job.writable) sources.push_back(pinned(folder));
  const std::vector<fs::path> points = mount_points();
  for (const fs::path &point : points)
    if (!is_under(point, kernel_folders) || point == shared_memory_folder)
      set_read_only(point, true);
  Layers layers(job.folder / "layers", points);
  layers.cover("/");
  layers.cover(shared_memory_folder);
  for (size_t i = 0; i < sources.size(); ++i) {
    const fs::path &seen_at = job.writable[i].second;
    fs::create_directories(seen_at);
    require(mount(sources[i].c_str(), seen_at.c_str(), nullptr, MS_BIND, nullptr),
            seen_at.string());
    set_read_only(seen_at, false);
  }
}

void confine_by_landlock(const SandboxJob &job) {
  constexpr uint64_t truncate_right = uint64_t{1} << 14; // newer than Debian 12's headers
  const long version =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  require(version, "no Landlock");
  const uint64_t to_files = LANDLOCK_ACCESS_FS_WRITE_FILE | (version >= 3 ? truncate_right : 0);
  const landlock_ruleset_attr writes{to_files | LANDLOCK_ACCESS_FS_REMOVE_DIR |
                                     LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR |
                                     LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
                                     LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_SYM |
                                     (version >= 2 ? LANDLOCK_ACCESS_FS_REFER : 0)};
  const long rules = syscall(SYS_landlock_create_ruleset, &writes, sizeof writes, 0);
  require(rules, "no Landlock");
  const auto allow = [&](const fs::path &place, uint64_t rights) {
    const landlock_path_beneath_attr rule{rights, open(place.c_str(), O_PATH | O_CLOEXEC)};
    require(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
            place.string());
    close(rule.parent_fd);
  };
  for (const auto &[folder, seen_at] : job.writable) allow(folder, writes.handled_access_fs);
  allow("/proc", to_files);
  for (const fs::directory_entry &entry : fs::directory_iterator("/dev"))
    if (!entry.is_symlink() && entry.path() != shared_memory_folder &&
        (entry.is_character_file() || entry.is_directory()))
      allow(entry, to_files);
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "no Landlock");
  require(syscall(SYS_landlock_restrict_self, rules, 0), "no Landlock");
  close(static_cast<int>(rules));
}

} // namespace spillway
