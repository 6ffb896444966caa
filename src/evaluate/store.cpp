#include "evaluate/store.h"

#include "support/cache.h"
#include "support/error.h"

#include <nlohmann/json.hpp>
#include <sqlite3.h>

#include <unistd.h>

namespace spillway {
namespace {

using nlohmann::json;

constexpr int application_id = 0x53504c57; // "SPLW"
constexpr int busy_milliseconds = 60'000;
constexpr std::array outcomes{"measured", "failed", "wrong"};

constexpr const char *table = R"(CREATE TABLE measurements (
  launches TEXT NOT NULL, device TEXT NOT NULL, code TEXT NOT NULL, effort INTEGER NOT NULL,
  measured_at TEXT NOT NULL, kernel TEXT NOT NULL, moves TEXT NOT NULL,
  outcome TEXT NOT NULL, speedup REAL NOT NULL, verdict TEXT NOT NULL,
  PRIMARY KEY (launches, device, code, effort, measured_at)))";

std::string text_of(const json &value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

json timing_json(const Timing &timing) {
  return {timing.baseline_us, timing.candidate_us, timing.lowest_speedup, timing.highest_speedup};
}

/// JSON has no infinity, and an interval from few runs has no upper end.
Timing timing_from(const json &row) {
  return {row.at(0), row.at(1), row.at(2),
          row.at(3).is_null() ? std::numeric_limits<double>::infinity() : row.at(3).get<double>()};
}

json verdict_json(const Verdict &verdict) {
  json timings = json::array();
  for (const auto &[sample, timing] : verdict.timings)
    timings.push_back({sample, timing_json(timing)});
  return {{"reason", verdict.reason},
          {"timings", timings},
          {"overall", timing_json(verdict.overall)},
          {"slows_a_launch", verdict.slows_a_launch},
          {"comparison", {verdict.comparison.verdict, verdict.comparison.error}},
          {"checks", verdict.checks}};
}

Verdict verdict_from(const std::string &outcome, const json &row) {
  const json &comparison = row.at("comparison");
  Verdict verdict{.outcome = outcome == outcomes[0]   ? Outcome::measured
                             : outcome == outcomes[1] ? Outcome::failed
                                                      : Outcome::wrong,
                  .reason = row.at("reason"),
                  .overall = timing_from(row.at("overall")),
                  .slows_a_launch = row.at("slows_a_launch"),
                  .comparison = {comparison.at(0),
                                 comparison.at(1).is_null() ? 1 : comparison.at(1).get<double>()},
                  .checks = row.at("checks"),
                  .reused = true};
  for (const json &timing : row.at("timings"))
    verdict.timings[timing.at(0)] = timing_from(timing.at(1));
  return verdict;
}

} // namespace

Store::Store(fs::path file) : file_(std::move(file)), database_(nullptr, sqlite3_close) {
  if (std::error_code absent; fs::file_size(file_, absent) == 1) // SQLite takes it for empty
    throw StoreError("{} is not a Spillway store", file_.string());
  sqlite3 *opened = nullptr;
  // An absolute name cannot be taken for one of SQLite's own, or for a URI.
  const int status =
      sqlite3_open(file_.empty() ? ":memory:" : fs::absolute(file_).c_str(), &opened);
  database_.reset(opened);
  if (status != SQLITE_OK)
    throw StoreError("cannot open the store {}: {}", file_.string(), sqlite3_errmsg(opened));
  sqlite3_busy_timeout(opened, busy_milliseconds);
  create_or_check();
}

std::vector<Strings> Store::query(const char *sql, const Strings &values) {
  const std::scoped_lock lock(mutex_);
  sqlite3_stmt *prepared = nullptr;
  int status = sqlite3_prepare_v2(database_.get(), sql, -1, &prepared, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt *)> statement(prepared,
                                                                         sqlite3_finalize);
  for (size_t i = 0; i < values.size(); ++i)
    sqlite3_bind_text(prepared, i + 1, values[i].data(), values[i].size(), SQLITE_STATIC);
  std::vector<Strings> rows;
  while (prepared != nullptr && (status = sqlite3_step(prepared)) == SQLITE_ROW) {
    Strings &row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(prepared); ++i) {
      const auto *text = reinterpret_cast<const char *>(sqlite3_column_text(prepared, i));
      row.emplace_back(text != nullptr ? text : "");
    }
  }
  if (status == SQLITE_NOTADB) throw StoreError("{} is not a Spillway store", file_.string());
  if (status == SQLITE_FULL || status == SQLITE_IOERR)
    throw StoreError(
        "cannot write the store {}: {}. What it holds is kept; make room and run again",
        file_.string(), sqlite3_errstr(status));
  if (status != SQLITE_DONE)
    throw StoreError("cannot use the store {}: {}", file_.string(),
                     sqlite3_errmsg(database_.get()));
  return rows;
}

void Store::create_or_check() {
  query("BEGIN IMMEDIATE");
  if (query("SELECT name FROM sqlite_master").empty()) {
    query(table);
    query(fmt::format("PRAGMA application_id = {}", application_id).c_str());
    query(fmt::format("PRAGMA user_version = {}", store_version).c_str());
  }
  query("COMMIT");
  if (parse_integer(query("PRAGMA application_id").at(0).at(0)) != application_id)
    throw StoreError("{} is not a Spillway store", file_.string());
  if (const std::string version = query("PRAGMA user_version").at(0).at(0);
      parse_integer(version) > store_version)
    throw StoreError("{} is a store of version {}, and this Spillway reads up to version {}",
                     file_.string(), version, store_version);
}

void Store::add(const Setting &setting, const Measurement &one) {
  query("INSERT OR REPLACE INTO measurements VALUES (?, ?, ?, ?, strftime('%Y-%m-%dT%H:%M:%fZ'), "
        "?, ?, ?, ?, ?)",
        {setting.launches, setting.device, one.code, std::to_string(static_cast<int>(one.effort)),
         one.kernel, text_of(one.moves), outcomes.at(static_cast<size_t>(one.verdict.outcome)),
         fmt::format("{}", one.verdict.speedup()), text_of(verdict_json(one.verdict))});
}

std::optional<Verdict> Store::find(const Setting &setting, const std::string &code,
                                   Effort effort) try {
  std::vector<Strings> rows = query(
      "SELECT outcome, verdict FROM measurements WHERE launches = ? AND device = ? AND code = ? "
      "AND (effort >= ? OR outcome != 'measured') ORDER BY outcome = 'wrong' DESC, effort DESC, "
      "measured_at DESC",
      {setting.launches, setting.device, code, std::to_string(static_cast<int>(effort))});
  const auto failed = [](const Strings &row) {
    return row[0] == outcomes[static_cast<size_t>(Outcome::failed)];
  };
  if (std::ranges::count_if(rows, failed) == 1) std::erase_if(rows, failed);
  if (rows.empty()) return std::nullopt;
  return verdict_from(rows[0][0], json::parse(rows[0][1]));
} catch (const json::exception &error) {
  throw StoreError("the store {} is damaged: {}", file_.string(), error.what());
}

std::vector<Strings> Store::best_moves(const Setting &setting, int count) try {
  std::vector<Strings> best;
  for (const Strings &row :
       query("SELECT moves FROM measurements WHERE launches = ? AND device = ? GROUP BY code "
             "HAVING min(speedup) > 1 ORDER BY avg(speedup) DESC LIMIT ?",
             {setting.launches, setting.device, std::to_string(count)}))
    best.push_back(json::parse(row[0]));
  return best;
} catch (const json::exception &error) {
  throw StoreError("the store {} is damaged: {}", file_.string(), error.what());
}

void Store::merge(const fs::path &other) {
  const std::scoped_lock lock(mutex_);
  const Store checked(other);
  query("ATTACH ? AS other", {fs::absolute(other)});
  query("INSERT OR IGNORE INTO measurements SELECT * FROM other.measurements");
  query("DETACH other");
}

fs::path usual_store() try {
  const fs::path folder = cache_home();
  return access(folder.c_str(), W_OK) == 0 ? folder / "results.sqlite" : fs::path();
} catch (const std::runtime_error &) {
  return {};
}

} // namespace spillway
