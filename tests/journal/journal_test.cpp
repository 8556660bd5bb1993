#include "journal/journal.h"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "base/scratch_directory.h"
#include "journal/batch_note.h"
#include "journal/flusher.h"
#include "journal/journal_search.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/process.h"
#include "tests/support/sample_batches.h"

namespace redomirror::journal {
namespace {

using test::holds_samples;
using test::sample_batch;
using test::write_samples;
using testing::HasSubstr;
using testing::ThrowsMessage;

class JournalTest : public testing::Test {
 protected:
  void reopen() { journal.emplace(disk, "journal", options); }
  void cut_power() {
    disk.cut_power(random);
    reopen();
  }
  Path segment(std::size_t index) { return Path("journal") / disk.list("journal").at(index); }
  // Reads everything, mending each damaged batch, and tells which those were.
  std::vector<BatchNumber> mend_all() {
    std::vector<BatchNumber> damaged;
    for (Reader reader(*journal, journal->stats().first);;) {
      try {
        if (!reader.next()) return damaged;
      } catch (const DamagedBatch& damage) {
        damaged.push_back(damage.number());
        journal->mend(sample_batch(damage.number()));
      }
    }
  }

  test::FaultyDisk disk;
  std::mt19937_64 random{1};
  JournalOptions options{.segment_bytes = 1000};
  std::optional<Journal> journal{std::in_place, disk, "journal", options};
};

TEST_F(JournalTest, ALocalTimeThatTheFirstReleaseStoredMisleadsNoSearch) {
  using namespace std::chrono_literals;
  const auto time_of = [](BatchNumber number) { return WallTime(1000h) + std::chrono::minutes(number); };
  const ByteBuffer note = encode_note({});
  // Both lie where a binary search looks first.
  for (BatchNumber number = 1; number <= 31; ++number) {
    const WallTime stored = time_of(number) + (number == 16 ? 8h : number == 8 ? -5h : 0h);
    journal->append(Batch::encode({.stream = test::sample_stream,
                                   .number = number,
                                   .watermark = {CommitPosition::through(number), stored},
                                   .note = note.bytes()}));
  }
  journal->sync();
  for (const BatchNumber number : {3, 5, 12, 20, 29})
    EXPECT_EQ(scn_at(*journal, time_of(number)), number + 1);
}

TEST_F(JournalTest, ReadersSeeOnlyWhatIsDurable) {
  Reader reader(*journal, 1);
  journal->append(sample_batch(1));
  EXPECT_FALSE(reader.next());
  journal->sync();
  EXPECT_EQ(reader.next().value().number(), 1U);
  EXPECT_FALSE(reader.next());
}

TEST_F(JournalTest, AReaderStartsAtAnyBatchAfterAReopening) {
  write_samples(*journal, 40);
  reopen();
  EXPECT_EQ(journal->last_batch().value().number(), 40U);
  for (BatchNumber from = 1; from <= 40; ++from)
    EXPECT_EQ(Reader(*journal, from).next().value().number(), from);
}

TEST_F(JournalTest, AReaderFindsAnyBatchAgainWithoutScanningItsSegment) {
  constexpr BatchNumber count = 3000;
  const auto size_of = [](BatchNumber number) { return number % 500 < 3 ? 40'000U : 2000U; };
  options.segment_bytes = 4 << 20;
  reopen();
  for (BatchNumber number = 1; number <= count; ++number)
    journal->append(sample_batch(number, size_of(number)));
  journal->sync();
  for (Reader reader(*journal, 1); reader.next();) continue;
  for (BatchNumber number = count; number > 7; number -= 7) {
    const std::uint64_t before = disk.bytes_read();
    ASSERT_EQ(batch_at(*journal, number).checksum(), sample_batch(number, size_of(number)).checksum());
    ASSERT_LT(disk.bytes_read() - before, 3 * Landmarks::spacing) << number;
  }
}

TEST_F(JournalTest, BatchesQueuedTogetherShareOneSync) {
  write_samples(*journal, 5);
  EXPECT_EQ(journal->stats().syncs, 1U);
}

TEST_F(JournalTest, AGapOrAnotherStreamIsRefused) {
  journal->begin(test::sample_stream, 10);
  write_samples(*journal, 1);
  reopen();
  EXPECT_EQ(journal->stats().first, 10U);
  EXPECT_THROW(journal->append(sample_batch(12)), Error);
  EXPECT_THROW(journal->append(sample_batch(11, 100, 99)), Error);
  EXPECT_THROW(journal->begin(99), Error);
}

TEST_F(JournalTest, WhatWasSyncedSurvivesCrashesAtAnyPoint) {
  for (std::uint64_t trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    BatchNumber promised = 0;
    disk.crash_after(random() % 30);
    try {
      for (reopen();; journal->trim(promised - std::min<BatchNumber>(promised, 10))) {
        promised = journal->stats().durable;
        write_samples(*journal, 1 + random() % 4);
      }
    } catch (const test::Crash&) {
      if (journal) promised = journal->stats().durable;
    }
    disk.revive();
    if (random() % 2 == 0) {  // Only the process died. What it finds on restarting is promised too.
      reopen();
      ASSERT_GE(journal->stats().durable, promised);
      promised = journal->stats().durable;
    }
    cut_power();
    ASSERT_GE(journal->stats().durable, promised);
    ASSERT_TRUE(holds_samples(*journal));
  }
}

TEST_F(JournalTest, WithoutItsSyncsItWouldLoseBatches) {
  disk.on_sync([](const Path& path) { return path == "journal"; });
  write_samples(*journal, 40);
  cut_power();
  EXPECT_THAT(mend_all(), testing::Not(testing::IsEmpty()));
}

TEST_F(JournalTest, DamageToAnyByteCostsOneBatchWhichCanBeMended) {
  write_samples(*journal, 3);
  write_samples(*journal, 2);
  const Path path = segment(0);
  const std::uint64_t before_last_seal = journal->stats().bytes - record_header_bytes;
  std::set<BatchNumber> hit;
  for (std::uint64_t offset = 0; offset < before_last_seal; offset += 3) {
    disk.flip_byte(path, offset);
    reopen();
    ASSERT_EQ(journal->stats().durable, 5U) << offset;
    const std::vector<BatchNumber> damaged = mend_all();
    ASSERT_LE(damaged.size(), 1U) << offset;
    reopen();
    ASSERT_TRUE(holds_samples(*journal));
    ASSERT_EQ(journal->last_batch().value().number(), 5U);
    hit.insert(damaged.begin(), damaged.end());
    disk.flip_byte(path, offset);
    for (const BatchNumber number : damaged) disk.remove(Path("journal") / mended_name(number));
  }
  EXPECT_THAT(hit, testing::ElementsAre(1, 2, 3, 4, 5));
}

TEST_F(JournalTest, ADamagedLastBatchIsNotMistakenForAnEmptyJournal) {
  write_samples(*journal, 1);
  disk.flip_byte(segment(0), 100);
  reopen();
  EXPECT_THAT([&] { journal->last_batch(); }, ThrowsMessage<DamagedBatch>(HasSubstr("batch 1 is damaged")));
}

TEST_F(JournalTest, ALostSegmentIsMendedBatchByBatchAndTrimmedWithItsPatches) {
  write_samples(*journal, 20);
  disk.remove(segment(1));
  reopen();
  EXPECT_THAT(mend_all(), testing::ElementsAre(8, 9, 10, 11, 12, 13, 14));
  EXPECT_TRUE(holds_samples(*journal));
  journal->trim(20);
  EXPECT_EQ(disk.list("journal").size(), 1U);
}

TEST_F(JournalTest, ALaterFormatIsRefusedAndLeftAlone) {
  write_samples(*journal, 1);
  std::array<std::uint8_t, record_header_bytes> header{};
  write_record_header({.version = 2, .stream = test::sample_stream, .number = 2}, header.data());
  disk.open(segment(0), OpenMode::write)->write_at(journal->stats().bytes, header);
  const std::uint64_t size = disk.used_bytes();
  EXPECT_THAT([&] { reopen(); }, ThrowsMessage<Error>(HasSubstr("format version 2")));
  EXPECT_EQ(disk.used_bytes(), size);
}

TEST_F(JournalTest, TrimmingKeepsWhatIsNeededAndTheNewestSegment) {
  write_samples(*journal, 20);
  journal->trim(13);
  EXPECT_EQ(journal->stats().first, 8U);
  EXPECT_THAT([&] { Reader(*journal, 7).next(); }, ThrowsMessage<Error>(HasSubstr("the oldest is 8")));
  journal->trim(20);
  EXPECT_EQ(journal->stats().first, 15U);
  EXPECT_EQ(journal->stats().bytes, disk.used_bytes());
}

TEST_F(JournalTest, YoungBatchesAreKeptUntilRoomIsShort) {
  options.quota_bytes = 8000;
  reopen();
  write_samples(*journal, 28);  // Batch n was created at hour n.
  const WallTime hour_ten(std::chrono::hours(10));
  journal->trim(28, hour_ten);
  EXPECT_EQ(journal->stats().first, 8U);
  write_samples(*journal, 35);
  EXPECT_FALSE(journal->has_room());
  journal->trim(63, hour_ten);
  EXPECT_TRUE(journal->has_room());
  EXPECT_GT(journal->stats().bytes, 5000U);
}

TEST_F(JournalTest, ABatchLargerThanTheQuotaStillPasses) {
  options.quota_bytes = 1000;
  reopen();
  for (BatchNumber number = 1; number <= 5; ++number) {
    ASSERT_TRUE(journal->has_room());
    write_samples(*journal, 1, 5000);
    journal->trim(number);
  }
}

TEST_F(JournalTest, AFullDiskLosesNothing) {
  for (std::uint64_t room = 0; room < 1500; room += 37) {
    const BatchNumber end = journal->stats().durable + 10;
    disk.set_capacity(disk.used_bytes() + room);
    EXPECT_THROW(write_samples(*journal, 10), IoError);
    EXPECT_FALSE(journal->has_room());
    EXPECT_THAT(journal->write_problem(), HasSubstr("No space"));
    disk.set_capacity();
    journal->sync();
    EXPECT_TRUE(journal->has_room());
    cut_power();
    ASSERT_EQ(journal->stats().durable, end);
  }
  EXPECT_TRUE(holds_samples(*journal));
}

TEST_F(JournalTest, TheTimeToKeepGivesWayOnAFullDisk) {
  write_samples(*journal, 30);
  journal->trim(30, WallTime::min());
  EXPECT_EQ(journal->stats().first, 1U);
  disk.set_capacity(disk.used_bytes());
  reopen();
  journal->trim(30, WallTime::min());
  EXPECT_GT(journal->stats().first, 1U);
}

TEST_F(JournalTest, PassesMoreThanADiskHoldsThatIsSmallerThanASegment) {
  options = {};
  reopen();
  disk.set_capacity(400'000);
  for (int round = 0; round < 200; ++round) {
    write_samples(*journal, 1, 5000);
    journal->trim(journal->stats().durable, WallTime::min());
  }
  EXPECT_GT(journal->stats().first, 100U);
  EXPECT_TRUE(holds_samples(*journal, 5000));
}

TEST_F(JournalTest, WritesThatAFailedSyncDroppedAreMadeAgain) {
  disk.fail_next_sync();
  EXPECT_THROW(write_samples(*journal, 2), IoError);
  EXPECT_EQ(journal->stats().durable, 0U);
  journal->sync();
  cut_power();
  EXPECT_EQ(journal->stats().durable, 2U);
  EXPECT_TRUE(holds_samples(*journal));
}

TEST_F(JournalTest, WritesThatAFailedSyncDroppedAreMadeAgainByTheNextProcess) {
  write_samples(*journal, 1);
  disk.fail_next_sync();
  EXPECT_THROW(write_samples(*journal, 2), IoError);
  reopen();
  EXPECT_EQ(journal->stats().durable, 3U);
  cut_power();
  EXPECT_EQ(journal->stats().durable, 3U);
  EXPECT_TRUE(holds_samples(*journal));
}

TEST_F(JournalTest, OpeningReadsOnlyTheNewestSegmentAndAddsNothing) {
  write_samples(*journal, 1000);
  const std::uint64_t used = disk.used_bytes();
  reopen();
  EXPECT_LT(disk.bytes_read(), 3 * options.segment_bytes);
  EXPECT_EQ(disk.used_bytes(), used);
}

TEST_F(JournalTest, AReadOnlyOpeningLeavesAWriteInProgressAlone) {
  write_samples(*journal, 3);
  disk.open(segment(0), OpenMode::write)->write_at(journal->stats().bytes, sample_batch(4).bytes().first(70));
  disk.crash_after(0);
  Journal visitor(disk, "journal", {.read_only = true});
  EXPECT_EQ(visitor.stats().durable, 3U);
  EXPECT_TRUE(holds_samples(visitor));
  EXPECT_THROW(visitor.trim(3), Error);
}

TEST_F(JournalTest, TheFlusherTriesAgainUntilTheDiskHasRoom) {
  disk.set_capacity(0);
  const Flusher flusher(*journal);
  journal->append(sample_batch(1));
  ASSERT_TRUE(test::eventually([&] { return journal->stats().full; }));
  disk.set_capacity();
  EXPECT_TRUE(journal->wait_until_durable(1, std::chrono::minutes(2)));
}

TEST_F(JournalTest, AGatheringFlusherSyncsOnceTheBacklogEnds) {
  Flusher flusher(*journal, std::chrono::hours(1));
  flusher.gather(true);
  for (BatchNumber number = 1; number <= 5; ++number) {
    journal->append(sample_batch(number, 1));
    journal->wait_until_durable(number, std::chrono::milliseconds(5));
  }
  flusher.gather(false);
  ASSERT_TRUE(journal->wait_until_durable(5, std::chrono::minutes(2)));
  EXPECT_LE(journal->stats().syncs, 2U);  // The one that it starts with may have been under way.
}

TEST_F(JournalTest, AGatheringFlusherSyncsBeforeTheWriterRunsOutOfRoom) {
  Journal large(disk, "large");
  Flusher flusher(large, std::chrono::hours(1));
  flusher.gather(true);
  for (BatchNumber number = 1; number <= 9; ++number) large.append(sample_batch(number, 1 << 20));
  EXPECT_TRUE(large.wait_until_durable(4, std::chrono::minutes(2)));
}

TEST_F(JournalTest, AGatheringFlusherSyncsThoughTheBacklogNeverEnds) {
  Flusher flusher(*journal);
  flusher.gather(true);
  journal->append(sample_batch(1));
  EXPECT_TRUE(journal->wait_until_durable(1, std::chrono::minutes(2)));
}

TEST(RealJournalTest, AReaderFollowsAndTrimsWhileAnotherThreadWrites) {
  constexpr BatchNumber count = 2000;
  const ScratchDirectory scratch;
  Journal journal(real_disk(), scratch / "journal", {.segment_bytes = 100'000});
  const Flusher flusher(journal);
  const std::jthread writer([&] {
    for (BatchNumber number = 1; number <= count; ++number) journal.append(sample_batch(number, number));
  });
  Reader reader(journal, 1);
  for (BatchNumber number = 1; number <= count; ++number) {
    ASSERT_TRUE(journal.wait_until_durable(number, std::chrono::minutes(2)));
    ASSERT_EQ(reader.next().value().checksum(), sample_batch(number, number).checksum());
    journal.trim(number);
  }
  EXPECT_EQ(real_disk().list(scratch / "journal").size(), 1U);
}

TEST_F(JournalTest, AGroupThatIsWrittenInSeveralPiecesIsWholeAfterAPowerCut) {
  options = {};
  reopen();
  journal->begin(test::sample_stream);
  for (int group = 0; group < 2; ++group) write_samples(*journal, 7, 100'000);
  cut_power();
  EXPECT_EQ(journal->stats().durable, 14U);
  EXPECT_TRUE(holds_samples(*journal, 100'000));
}

}  // namespace
}  // namespace redomirror::journal
