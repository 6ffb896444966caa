// These search on the first OpenCL device.
#include "evaluate/device_pool.h"
#include "evaluate/replay_evaluator.h"
#include "harness/harness.h"
#include "harness/schedules.h"
#include "report/report.h"
#include "tune/workload.h"

#include <nlohmann/json.hpp>
#include <sqlite3.h>

#include <csignal>
#include <sys/resource.h>
#include <thread>

namespace spillway {
namespace {

using nlohmann::json;

class Results : public InFolder {
protected:
  Results() {
    copy(case_file("smooth.cl"));
    write("smooth.toml", replaced(read_file(case_file("smooth.toml")), "1048576", "65536"));
  }

  Job job() const {
    return jobs_from_launch_file("smooth.toml", {}, outside / "launch").jobs.at(0);
  }

  /// Tries the first unroll factors, and returns how many each device ran.
  static std::vector<int> explore(const Job &job, size_t proposals, Shard shard = {},
                                  double tolerance = 0) {
    const Edits none;
    CandidateBuilder builder(job, job.evidence.texts(), none);
    Store store("store.db");
    DevicePool devices(job, builder.baseline(), tolerance, store);
    std::vector<Schedule> plans = proposed(moves::unroll, job.evidence);
    plans.resize(proposals);
    ReplayEvaluator evaluator(job, builder, devices);
    search(plans, {}, evaluator, {.budget_seconds = 3600, .shard = shard});
    return devices.runs();
  }

  /// Through SQLite itself. -1 while the file is absent or locked.
  static int number_from(const char *file, const char *sql) {
    sqlite3 *database = nullptr;
    int number = -1;
    sqlite3_open_v2(file, &database, SQLITE_OPEN_READWRITE, nullptr);
    sqlite3_exec(
        database, sql,
        [](void *out, int, char **row, char **) {
          return *static_cast<int *>(out) = std::stoi(row[0]), 0;
        },
        &number, nullptr);
    sqlite3_close(database);
    return number;
  }

  static Measurement measurement(const char *code, Effort effort, Outcome outcome,
                                 double candidate_us = 5) {
    const Timing timing{10, candidate_us, 0, std::numeric_limits<double>::infinity()};
    return {"k",
            code,
            {code},
            effort,
            {.outcome = outcome, .timings = {{0, timing}}, .overall = timing}};
  }

  const Setting setting{"launches", "it's a GPU"};
};

TEST_F(Results, ANewMoveIsTheOnlyOneThatRunsAndOtherInputsShareNothing) {
  EXPECT_THAT(explore(job(), 2), ElementsAre(2));
  EXPECT_THAT(explore(job(), 3), ElementsAre(1));
  EXPECT_THAT(explore(job(), 1, {}, 1e-3), ElementsAre(1));
  Job elsewhere = job();
  elsewhere.device.driver += " and a newer one";
  EXPECT_THAT(explore(elsewhere, 1), ElementsAre(1));
  write("smooth.toml", replaced(read_file("smooth.toml"), "\"random\"", "\"iota\""));
  EXPECT_THAT(explore(job(), 1), ElementsAre(1));
}

TEST_F(Results, ShardsAndDevicesDivideTheCandidates) {
  EXPECT_THAT(explore(job(), 3, {1, 2}), ElementsAre(1));
  Job twice = job();
  twice.twins = {twice.device};
  EXPECT_THAT(explore(twice, 3, {0, 2}), ElementsAre(1, 1));
  EXPECT_THAT(explore(job(), 3), ElementsAre(0));
  EXPECT_THAT(
      spillway({"tune", "smooth.toml", "--budget", "1"}, {{"POCL_DEVICES", "pthread pthread"}})
          .output,
      HasSubstr("tuning on 2 x pthread"));
}

TEST_F(Results, AKillInMidSearchLosesNothing) {
  {
    const Conversation killed(
        {.arguments = {installation_root() / "bin/spillway", "tune", "smooth.toml", "--store",
                       "store.db", "--budget", "200"},
         .environment = {{"TMPDIR", outside.path()}}});
    for (int polls = 0; number_from("store.db", "SELECT count(*) FROM measurements") < 3; ++polls) {
      ASSERT_LT(polls, 15'000) << "the search stores nothing";
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
  const json kernel =
      report({"tune", "smooth.toml", "--store", "store.db", "--budget", "5"}).at("kernels").at(0);
  EXPECT_GE(kernel.at("candidates").at("reused"), 3);
  EXPECT_EQ(
      number_from("store.db",
                  "SELECT count(*) - count(DISTINCT code) FROM measurements WHERE effort = 0"),
      0);
  EXPECT_EQ(read_file("smooth.cl"), read_file(case_file("smooth.cl")));
}

TEST_F(Results, TheMostCarefulVerdictCountsAndAWrongOneAlways) {
  Store store;
  store.add(setting, measurement("a", Effort::quick, Outcome::measured, 2));
  EXPECT_FALSE(store.find(setting, "a", Effort::careful));
  EXPECT_EQ(store.find(setting, "a", Effort::quick)->timings.at(0).highest_speedup,
            std::numeric_limits<double>::infinity());
  store.add(setting, measurement("a", Effort::careful, Outcome::measured, 4));
  EXPECT_EQ(store.find(setting, "a", Effort::quick)->speedup(), 2.5);
  store.add(setting, measurement("b", Effort::final, Outcome::measured, 1));
  EXPECT_THAT(store.best_moves(setting, 5), ElementsAre(Strings{"b"}, Strings{"a"}));
  store.add(setting, measurement("b", Effort::quick, Outcome::wrong));
  EXPECT_EQ(store.find(setting, "b", Effort::careful)->outcome, Outcome::wrong);
  EXPECT_THAT(store.best_moves(setting, 5), ElementsAre(Strings{"a"}));
}

TEST_F(Results, AFailureIsTriedOnceMore) {
  Store store;
  store.add(setting, measurement("a", Effort::quick, Outcome::failed));
  EXPECT_FALSE(store.find(setting, "a", Effort::quick));
  store.add(setting, measurement("a", Effort::careful, Outcome::failed));
  EXPECT_EQ(store.find(setting, "a", Effort::quick)->outcome, Outcome::failed);
}

TEST_F(Results, AStoreOfVersion1OpensWhole) {
  copy(project_file("tests/data/stores/v1.sqlite"));
  Store merged("merged.db");
  merged.merge("v1.sqlite");
  EXPECT_EQ(number_from("merged.db",
                        "ATTACH 'v1.sqlite' AS old; SELECT count(*) FROM (SELECT * FROM "
                        "old.measurements INTERSECT SELECT * FROM main.measurements)"),
            26);
  const Setting stored{"c3d034f98170efb5e9a54ae1a2b65291",
                       "pthread-skylake-avx512-AMD EPYC (OpenCL 3.1+debian)"};
  const Verdict verdict =
      merged.find(stored, "c762a7059fd8d1007b79baf784527a7a", Effort::quick).value();
  EXPECT_NEAR(verdict.speedup(), 2.448, 0.001) << "the last of its three measurements";
  EXPECT_NEAR(verdict.timings.at(0).highest_speedup, 2.672, 0.001);
  EXPECT_THAT(verdict.checks,
              ElementsAre("the recorded inputs", "random floats", "a launch that fails its guard"));
  EXPECT_THAT(merged.best_moves(stored, 1),
              ElementsAre(ElementsAre("constants size = 1048576", "constants radius = 4",
                                      HasSubstr("unroll 8 at line 6"), "block blocks of 512")));
}

TEST_F(Results, AnotherFileIsRefusedAndLeftAsItWas) {
  const auto refusal = [&](const char *file) {
    const std::string before = read_file(file);
    const std::string error = error_of({"tune", "smooth.toml", "--store", file});
    EXPECT_EQ(read_file(file), before);
    return error;
  };
  write("notes.txt", "my notes, which are long enough to fill the header of a database");
  EXPECT_THAT(refusal("notes.txt"), HasSubstr("is not a Spillway store"));
  number_from(write("other.db", "").c_str(), "CREATE TABLE measurements (x)");
  EXPECT_THAT(refusal("other.db"), HasSubstr("is not a Spillway store"));
  write("newer.db", read_file(project_file("tests/data/stores/v1.sqlite")));
  write("cut.db", read_file("newer.db").substr(0, 5000));
  number_from("newer.db", "PRAGMA user_version = 2");
  EXPECT_THAT(refusal("newer.db"), HasSubstr("version 2"));
  EXPECT_THAT(refusal("cut.db"), HasSubstr("cut.db"));
  EXPECT_THAT(refusal("smooth.toml"), HasSubstr("would be overwritten"));
}

TEST_F(Results, AFullDiskIsAClearErrorAndKeepsWhatWasStored) {
  Store store("store.db");
  store.add(setting, measurement("a", Effort::quick, Outcome::measured));
  Measurement large = measurement("b", Effort::quick, Outcome::measured);
  large.verdict.reason.resize(1 << 20, 'x');
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{64 << 10, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  const std::string message = message_of<StoreError>([&] { store.add(setting, large); });
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(message, HasSubstr("cannot write the store store.db"));
  EXPECT_TRUE(Store("store.db").find(setting, "a", Effort::quick));
}

TEST_F(Results, T4HasEveryParameterInEachResultAndNamesEachFailure) {
  const Step unroll{
      .move = &moves::unroll, .anchor = {folder / "k.cu", 0, 0, 7}, .description = "unroll 4"};
  const Step cap{.move = &moves::register_cap, .description = "cap at 64"};
  const TunedKernel kernel{.name = "k",
                           .timing = {2000, 1000},
                           .tried = {{{unroll, cap}, {.overall = {2000, 1000}}, "code"},
                                     {{cap}, {Outcome::wrong}, "code"},
                                     {{cap}, {Outcome::failed}},
                                     {{cap}, {Outcome::failed, std::string(hang_message)}, "code"},
                                     {{cap}, {Outcome::failed, "it crashed"}, "code"}}};
  const json results = json::parse(to_t4_text({.kernels = {kernel}})).at("results");
  Strings invalidity;
  for (const json &result : results) invalidity.push_back(result.at("invalidity"));
  EXPECT_THAT(invalidity,
              ElementsAre("correct", "correct", "correctness", "compile", "timeout", "runtime"));
  EXPECT_EQ(results[0].at("configuration"),
            R"({"kernel": "k", "unroll at k.cu:7": "none", "register-cap": "none"})"_json);
  EXPECT_EQ(results[1].at("configuration").at("unroll at k.cu:7"), "unroll 4");
  EXPECT_EQ(results[1].at("measurements").at(0),
            R"({"name": "time", "value": 1, "unit": "ms"})"_json);
  EXPECT_EQ(results[2].at("correctness"), 0);
}

} // namespace
} // namespace spillway
