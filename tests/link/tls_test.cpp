// The link as the product uses it: threads, loopback sockets and TLS.
#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>

#include "link/agent_link.h"
#include "link/server_link.h"
#include "tests/link/fake_link.h"
#include "tests/support/process.h"

namespace redomirror::link {
namespace {

using test::eventually;
using Outcome = ProbeResult::Outcome;

// No timeout strikes merely because the machine is slow.
constexpr Timing patient{.silence = 10min, .handshake = 2min, .longest_retry = 200ms};

// An agent and its mirror, each with a disk of its own.
struct LinkedPair {
  LinkedPair(ServerLink& server, const std::string& name) {
    sent.begin(test::sample_stream);
    mirror.emplace(server, ReceiverOptions{.name = name, .secret = shared_secret + name, .timing = patient},
                   stored);
    mirror->start();
    agent.emplace(Address{"127.0.0.1", server.port()}, TlsFiles{},
                  SenderOptions{.name = name, .secret = shared_secret + name, .timing = patient}, sent);
    agent->start();
    EXPECT_TRUE(eventually([&] { return agent->peer().stats().channels == 4; }));
  }
  bool delivers(std::size_t count, std::size_t size = 100) {
    write_samples(sent, count, size);
    return eventually([&] { return agent->acknowledged() == sent.stats().durable; });
  }

  test::FaultyDisk agent_disk;
  test::FaultyDisk server_disk;
  journal::Journal sent{agent_disk, "agent"};
  journal::Journal stored{server_disk, "server"};
  std::optional<MirrorLink> mirror;
  std::optional<AgentLink> agent;
};

class TlsTest : public testing::Test {
 protected:
  void listen(const TlsFiles& files = {}, const Timing& timing = patient, std::uint16_t port = 0) {
    server.emplace(Address{"127.0.0.1", port}, files, timing);
    server->start();
  }
  ProbeResult ask(const std::string& secret, const TlsFiles& files = {}, journal::StreamId stream = 0) {
    return probe({"127.0.0.1", server->port()}, files,
                 {.name = "orders", .secret = secret, .timing = patient}, stream);
  }
  // Connects without TLS, sends the bytes, and returns when our server has hung up.
  void send_plainly(std::string_view bytes) {
    const int fd = ::socket(AF_INET, SOCK_STREAM, 0);
    const sockaddr_in address{AF_INET, htons(server->port()), {htonl(INADDR_LOOPBACK)}};
    ASSERT_EQ(::connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    ::send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    std::array<char, 1024> answer{};
    EXPECT_TRUE(eventually([&] {
      const ssize_t count = ::recv(fd, answer.data(), answer.size(), MSG_DONTWAIT);
      return count == 0 || (count < 0 && errno == ECONNRESET);
    }));
    ::close(fd);
  }
  TlsFiles make_certificate(const std::string& name, const std::string& address = "127.0.0.1") {
    TlsFiles files{scratch / (name + ".crt"), scratch / (name + ".key")};
    const auto made = test::run_process({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                                         "/CN=" + name, "-addext", "subjectAltName=IP:" + address, "-out",
                                         files.certificate, "-keyout", files.private_key});
    EXPECT_EQ(made.status, 0) << made.err;
    return files;
  }

  ScratchDirectory scratch;
  std::optional<ServerLink> server;
};

TEST_F(TlsTest, BatchesArriveInOrderWhileTheChannelCountChanges) {
  listen();
  LinkedPair orders(*server, "orders");
  for (const unsigned channels : {4U, 1U, 6U}) {
    orders.agent->set_channels(channels);
    ASSERT_TRUE(orders.delivers(30, 100'000));
    EXPECT_TRUE(eventually([&] { return orders.mirror->peer().stats().channels == channels; }));
  }
  EXPECT_TRUE(holds_samples(orders.stored, 100'000));
}

TEST_F(TlsTest, TheAgentResumesWhenTheServerComesBack) {
  const std::uint16_t port = test::free_port();
  listen({}, patient, port);
  LinkedPair orders(*server, "orders");
  ASSERT_TRUE(orders.delivers(5));
  orders.mirror.reset();
  server.reset();
  EXPECT_TRUE(
      eventually([&] { return orders.agent->peer().stats().problem.starts_with("cannot connect to"); }));
  listen({}, patient, port);
  orders.mirror.emplace(*server, ReceiverOptions{"orders", shared_secret + "orders"}, orders.stored).start();
  EXPECT_TRUE(orders.delivers(5));
  EXPECT_TRUE(holds_samples(orders.stored));
}

TEST_F(TlsTest, AStuckOrFullDiskHoldsUpNoOtherMirror) {
  listen();
  LinkedPair stuck(*server, "stuck");
  LinkedPair full(*server, "full");
  std::promise<void> release;
  stuck.server_disk.on_sync([released = release.get_future().share()](const Path&) {
    released.wait();
    return true;
  });
  full.server_disk.set_capacity(0);
  write_samples(stuck.sent, 10);
  write_samples(full.sent, 10);
  EXPECT_TRUE(eventually([&] { return full.agent->peer().stats().holdup == Holdup::server_full; }));
  EXPECT_TRUE(LinkedPair(*server, "healthy").delivers(10));
  EXPECT_EQ(stuck.agent->acknowledged() + full.agent->acknowledged(), 0U);
  release.set_value();
  full.server_disk.set_capacity();
  EXPECT_TRUE(stuck.delivers(1));
  EXPECT_TRUE(full.delivers(1));
}

TEST_F(TlsTest, GarbageAndWrongSecretsDisturbNoMirror) {
  listen();
  LinkedPair orders(*server, "orders");
  const LinkedPair other(*server, "other");
  send_plainly("GET / HTTP/1.1\r\n\r\n");
  send_plainly(test::noise(100'000, 1));
  EXPECT_EQ(ask(shared_secret + "other").outcome, Outcome::wrong_secret);
  EXPECT_TRUE(orders.delivers(5));
  EXPECT_EQ(orders.agent->peer().stats().connects, 1U);
}

TEST_F(TlsTest, AConnectionThatNeverFinishesItsTlsHandshakeIsClosed) {
  listen({}, {.handshake = 50ms});
  send_plainly("");
  send_plainly("\x16\x03\x01");
}

TEST_F(TlsTest, OlderVersionsOfTlsAreRefused) {
  listen();
  const auto client = test::run_process(
      {"openssl", "s_client", "-tls1_2", "-connect", "127.0.0.1:" + std::to_string(server->port())});
  EXPECT_THAT(client.err, HasSubstr("alert protocol version"));
}

TEST_F(TlsTest, AProbeTellsHowTheServerStandsAndLeavesTheAgentAlone) {
  listen();
  LinkedPair orders(*server, "orders");
  ASSERT_TRUE(orders.delivers(3));
  const ProbeResult result = ask(shared_secret + "orders");
  EXPECT_EQ(result.outcome, Outcome::accepted);
  EXPECT_EQ(result.stream, test::sample_stream);
  EXPECT_EQ(result.acknowledged, 3U);
  EXPECT_EQ(ask(shared_secret + "orders", {}, 99).outcome, Outcome::refused);
  EXPECT_EQ(orders.agent->peer().stats().connects, 1U);
}

TEST_F(TlsTest, WithAnAuthorityEachSideMustShowItsCertificate) {
  TlsFiles ours = make_certificate("agent");
  TlsFiles theirs = make_certificate("server");
  ours.authority = theirs.certificate;
  theirs.authority = ours.certificate;
  listen(theirs);
  // There is no mirror, so getting as far as the secret shows that TLS was content.
  EXPECT_EQ(ask(shared_secret, ours).outcome, Outcome::wrong_secret);
  EXPECT_THAT(ask(shared_secret).problem, HasSubstr("certificate required"));
  EXPECT_THAT(ask(shared_secret, {.authority = ours.certificate}).problem,
              HasSubstr("certificate is not accepted"));
  const TlsFiles elsewhere = make_certificate("elsewhere", "127.0.0.9");
  listen(elsewhere);
  EXPECT_THAT(ask(shared_secret, {.authority = elsewhere.certificate}).problem,
              HasSubstr("IP address mismatch"));
}

TEST_F(TlsTest, UnusableFilesAndATakenPortAreNamed) {
  EXPECT_THAT([&] { listen({scratch / "absent.crt"}); },
              testing::ThrowsMessage<UsageError>(
                  HasSubstr("absent.crt: cannot use it as a certificate: No such file")));
  EXPECT_THROW(listen({make_certificate("one").certificate, make_certificate("two").private_key}),
               UsageError);
  listen();
  EXPECT_THAT(
      [&] {
        ServerLink({"127.0.0.1", server->port()}, {});
      },
      testing::ThrowsMessage<Error>(HasSubstr("cannot listen there: Address already in use")));
}

TEST_F(TlsTest, CallsCrossBothWaysCompressedAndMayCallBack) {
  listen();
  LinkedPair orders(*server, "orders");
  orders.mirror->peer().handle("size",
                               [](std::string_view request) { return std::to_string(request.size()); });
  orders.agent->peer().handle("echo", [&](std::string_view request) {
    return std::string(request) + orders.agent->peer().call("size", request, 2min);
  });
  const std::string request = std::string(4'000'000, 'a') + test::noise(200'000, 1);
  EXPECT_TRUE(orders.mirror->peer().call("echo", request, 2min) == request + "4200000");
  EXPECT_LT(orders.mirror->peer().stats().bytes_sent, 300'000U);
}

TEST_F(TlsTest, AFailedCallSaysWhy) {
  listen();
  LinkedPair orders(*server, "orders");
  Peer& peer = orders.mirror->peer();
  std::promise<void> release;
  orders.agent->peer().handle(
      "fail", [](std::string_view) -> std::string { throw Error("table T", "ORA-01555", ""); });
  orders.agent->peer().handle("hang", [released = release.get_future().share()](std::string_view) {
    released.wait();
    return "late";
  });
  const auto fails = [](const char* words) { return testing::ThrowsMessage<CallError>(HasSubstr(words)); };
  EXPECT_THAT([&] { peer.call("hang", "", 10ms); }, fails("no answer came within 0.01 s"));
  EXPECT_THAT([&] { peer.call("fail", ""); }, fails("table T: ORA-01555"));
  EXPECT_THAT([&] { peer.call("unknown", ""); }, fails("does not know this call"));
  EXPECT_TRUE(orders.delivers(3));
  release.set_value();
  orders.agent.reset();
  EXPECT_THAT([&] { peer.call("fail", ""); }, fails("cannot be reached"));
}

TEST_F(TlsTest, ADamagedBatchIsFetchedAgainFromTheAgent) {
  listen();
  LinkedPair orders(*server, "orders");
  ASSERT_TRUE(orders.delivers(5));
  orders.server_disk.flip_byte(Path("server") / orders.server_disk.list("server").front(), 100);
  EXPECT_THROW(journal::Reader(orders.stored, 1).next(), journal::DamagedBatch);
  orders.mirror->peer().mend(1);
  EXPECT_TRUE(holds_samples(orders.stored));
  EXPECT_THROW(orders.mirror->peer().mend(6), CallError);
}

}  // namespace
}  // namespace redomirror::link
