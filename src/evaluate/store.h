// Every measurement, in SQLite, under what was measured and not how it was made: a new move, or a
// new run, finds what any earlier one timed. docs/formats.md has the table.
#pragma once

#include "evaluate/evaluation.h"

#include <mutex>

struct sqlite3;

namespace spillway {

constexpr int store_version = 1;

/// What a verdict holds for, besides the candidate.
struct Setting {
  std::string launches; ///< a hash of their contents, the baseline's code and the tolerance
  std::string device;
};

struct Measurement {
  std::string kernel;
  std::string code; ///< the candidate's fingerprint
  Strings moves;    ///< the key of each
  Effort effort = Effort::quick;
  Verdict verdict;
};

/// Safe for threads and for processes. Each call throws StoreError if the file cannot serve.
class Store {
public:
  /// Makes the file if there is none. With no name, the store lives in memory.
  explicit Store(fs::path file = {});

  /// It is on disk when this returns.
  void add(const Setting &setting, const Measurement &measurement);
  /// The latest of the most careful verdicts, if that took at least `effort`. A failure counts only
  /// when it has come twice, since the first may have been the machine's.
  std::optional<Verdict> find(const Setting &setting, const std::string &code, Effort effort);
  /// The moves of the fastest right candidates.
  std::vector<Strings> best_moves(const Setting &setting, int count);
  void merge(const fs::path &other);

private:
  std::vector<Strings> query(const char *sql, const Strings &values = {});
  void create_or_check();

  fs::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3 *)> database_;
  std::recursive_mutex mutex_;
};

/// The one beside the compile cache; no name if that cannot be written.
fs::path usual_store();

} // namespace spillway
