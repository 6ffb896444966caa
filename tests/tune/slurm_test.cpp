// Against a real Slurm of one node, which each test starts in its own folder with a key of its own.
#include "harness/harness.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <arpa/inet.h>
#include <netdb.h>
#include <pwd.h>
#include <thread>
#include <unistd.h>

namespace spillway {
namespace {

using nlohmann::json;

int free_port() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  EXPECT_EQ(bind(probe, reinterpret_cast<sockaddr *>(&address), size), 0);
  getsockname(probe, reinterpret_cast<sockaddr *>(&address), &size);
  close(probe);
  return ntohs(address.sin_port);
}

/// Slurm listens on every address or on that of the host's name, which is loopback on most
/// machines.
std::optional<std::string> own_loopback_address() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  const hostent *host = gethostbyname(name.data());
  if (host == nullptr || host->h_addr_list[0][0] != IN_LOOPBACKNET) return std::nullopt;
  return inet_ntoa(*reinterpret_cast<const in_addr *>(host->h_addr_list[0]));
}

std::string random_key() {
  std::string key(64, '\0');
  EXPECT_EQ(getentropy(key.data(), key.size()), 0);
  return key;
}

template <typename Condition> bool soon(Condition condition) {
  for (int tries = 0; tries < 600;
       ++tries, std::this_thread::sleep_for(std::chrono::milliseconds(100)))
    if (condition()) return true;
  return false;
}

class Slurm : public InFolder {
protected:
  void SetUp() override {
    if (!fs::exists("/usr/sbin/slurmctld")) GTEST_SKIP() << "Slurm is not installed";
    const fs::path home = outside / "slurm";
    const auto loopback = own_loopback_address();
    fs::create_directories(home / "spool");
    fs::permissions(write(home / "key", random_key()), fs::perms::owner_read);
    write(home / "slurm.conf",
          fmt::format(R"(ClusterName=test
SlurmctldHost=localhost({4})
SlurmctldPort={1}
SlurmdPort={2}
{5}
SlurmUser={3}
SlurmdUser={3}
AuthInfo=socket={0}/munge
StateSaveLocation={0}
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/controller.pid
SlurmdPidFile={0}/node.pid
JobCompType=jobcomp/filetxt
JobCompLoc={0}/jobs
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeAddr={4} CPUs=2
PartitionName=all Nodes=node Default=YES
)",
                      home.string(), free_port(), free_port(), getpwuid(getuid())->pw_name,
                      loopback.value_or("127.0.0.1"),
                      loopback ? "CommunicationParameters=NoCtldInAddrAny,NoInAddrAny" : ""));
    setenv("SLURM_CONF", (home / "slurm.conf").c_str(), 1);
    start({"/usr/sbin/munged", "--foreground", "--force", "--socket", home / "munge", "--key-file",
           home / "key", "--pid-file", home / "munge.pid", "--seed-file", home / "seed"});
    ASSERT_TRUE(soon([&] { return fs::exists(home / "munge"); }));
    start({"/usr/sbin/slurmctld", "-D"});
    start({"/usr/sbin/slurmd", "-D", "-N", "node"});
    ASSERT_TRUE(soon([] {
      return run({.arguments = {"sinfo", "--noheader", "--format", "%T"}}).output == "idle\n";
    }));

    fs::current_path(
        write("100% $mine/smooth.cl", read_file(case_file("smooth.cl"))).parent_path());
    write_file("it's.toml", replaced(read_file(case_file("smooth.toml")), "1048576", "65536"));
  }

  void start(const Strings &words) {
    daemons_.push_back(std::make_unique<Conversation>(Command{.arguments = words}));
  }

private:
  std::vector<std::unique_ptr<Conversation>> daemons_;
};

TEST_F(Slurm, ShardsRunAsAnArrayAndTheirResultsAreMergedAndTimedAgain) {
  const json all =
      report({"tune", "it's.toml", "--slurm", "--shards", "2", "--slurm-flags", "--time=5",
              "--budget", "4", "--store", "all.db", "--patch", "best.patch", "-D", "NOTE=$(a)"});
  const json &kernel = all.at("kernels").at(0);
  EXPECT_EQ(kernel.at("verified").is_null(), kernel.at("moves").empty());
  EXPECT_GE(kernel.at("candidates").at("reused"), 2);
  EXPECT_EQ(all.at("patch"), read_file("best.patch"));
  const std::string jobs = read_file(outside / "slurm/jobs");
  for (const char *shard : {"ArrayTaskId=0", "ArrayTaskId=1"}) EXPECT_THAT(jobs, HasSubstr(shard));
  EXPECT_THAT(jobs, Not(HasSubstr("JobState=FAILED")));
  EXPECT_FALSE(fs::exists(".spillway-slurm"));
  EXPECT_GE(report({"tune", "it's.toml", "--budget", "1", "--store", "all.db", "-D", "NOTE=$(a)"})
                .at("kernels")
                .at(0)
                .at("candidates")
                .at("reused"),
            1);
}

TEST_F(Slurm, ARefusalAndBadInputAreToldInTheirOwnWords) {
  EXPECT_THAT(error_of({"tune", "it's.toml", "--slurm", "--slurm-flags", "--partition=absent"}),
              HasSubstr("invalid partition"));
  write_file("smooth.cl", "kernel void smooth() { oops; }");
  EXPECT_THAT(error_of({"tune", "it's.toml", "--slurm", "--shards", "1"}), HasSubstr("oops"));
  EXPECT_FALSE(fs::exists(".spillway-slurm"));
}

// Without `--foreground`, `timeout` signals twice, and a second interrupt skips the cleaning up.
TEST_F(Slurm, AnInterruptCancelsTheJobs) {
  const Exit exit = run({.arguments = {"timeout", "--foreground", "--preserve-status",
                                       "--signal=INT", "3", installation_root() / "bin/spillway",
                                       "tune", "it's.toml", "--slurm", "--slurm-flags", "--hold"}});
  EXPECT_EQ(exit.status, 130) << exit.output;
  EXPECT_TRUE(soon([] { return run({.arguments = {"squeue", "--noheader"}}).output.empty(); }));
  EXPECT_FALSE(fs::exists(".spillway-slurm"));
}

} // namespace
} // namespace spillway
