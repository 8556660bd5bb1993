#include "tests/link/fake_link.h"

namespace redomirror::link {
namespace {

class LinkCompressionTest : public FakeLink {
 protected:
  // Sends uncompressed batches of 1 MB that shrink by a quarter, and gives the share of their bytes that
  // crossed.
  double share_sent(int batches) {
    const std::string events = test::noise(750'000, 1) + std::string(250'000, 'a');
    const std::uint64_t before = agent->stats().bytes_sent;
    for (int done = 0; done < batches; ++done) {
      const journal::BatchNumber number = agent_journal->stats().appended + 1;
      const auto batch = journal::Batch::encode(
          {.stream = agent_stream, .number = number, .events = as_bytes(events)}, journal::Compression::none);
      agent_journal->append(batch);
      agent_journal->sync();
      EXPECT_TRUE(catches_up());
      EXPECT_TRUE(same_bytes(journal::Reader(*server_journal, number).next().value().bytes(), batch.bytes()));
    }
    return static_cast<double>(agent->stats().bytes_sent - before) / 1e6 / batches;
  }
};

TEST_F(LinkCompressionTest, BatchesAreCompressedUntilTheLinkProvesFastAndAgainOnceItIsSlow) {
  connect();
  agent->compress_if_slow();
  EXPECT_NEAR(share_sent(1), 0.75, 0.01);
  share_sent(34);
  EXPECT_NEAR(share_sent(2), 1, 0.01);
  agent->set_bandwidth_limit(10'000'000);
  share_sent(1);
  EXPECT_NEAR(share_sent(3), 0.75, 0.01);
}

TEST_F(LinkCompressionTest, WithAnExplicitSettingBatchesCrossAsTheyAre) {
  agent_options.bytes_per_second = 1'000'000;
  connect();
  EXPECT_NEAR(share_sent(2), 1, 0.01);
}

TEST_F(LinkCompressionTest, AnEarlierServersWelcomeTakesNoPackedBatches) {
  std::string welcome = encode(Welcome{.takes_packed_batches = true});
  EXPECT_TRUE(decode_welcome(welcome).takes_packed_batches);
  welcome.pop_back();
  EXPECT_FALSE(decode_welcome(welcome).takes_packed_batches);
}

}  // namespace
}  // namespace redomirror::link
