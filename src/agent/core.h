// Redo to journal, a step at a time. It has no thread and knows no link; whoever drives it syncs and trims
// the journal.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "agent/checkpoint.h"
#include "agent/config.h"
#include "agent/fetcher.h"
#include "agent/source_timeline.h"
#include "agent/withheld_file.h"
#include "capture/capture.h"
#include "capture/container_watch.h"
#include "capture/logs/log_follower.h"
#include "control/checkpoint_pace.h"
#include "journal/compression_choice.h"
#include "journal/journal.h"
#include "monitor/status.h"
#include "oracle/dictionary/live_catalog.h"

namespace redomirror::agent {

class Core {
 public:
  struct Parts {
    Disk& disk;
    Clock& clock;
    journal::Journal& journal;
    std::function<std::unique_ptr<LiveRecordSource>(const FollowOptions&)> open_source;
    journal::StreamId new_stream = 0;  // Taken if the journal has none yet.
    Duration checkpoint_interval = std::chrono::seconds(1);
    std::function<Scn(const FollowOptions&)> look_back{};  // See look_back.h; may be empty.
    SourceTimeline* timeline = nullptr;                    // Is told how far capture has got.
    std::shared_ptr<source::FetchSource> fetch_source{};
    std::function<journal::BatchNumber()> acknowledged{};  // By the server; may be empty.
  };

  enum class Step : std::uint8_t { worked, idle, no_room };

  // Goes on from the state folder, or starts from the dictionary if nothing has been captured yet. Throws
  // journal::DamagedFile if it can do neither.
  Core(const Config& config, Parts parts);

  // After an exception, all that came before the fault is in the journal: discard the core and make another.
  Step step();
  // Syncs the journal and saves the position, if it has moved.
  void checkpoint();
  // The configuration's filter has changed: a coming step adopts it.
  void reconsider_filter() { filter_adopted_ = false; }
  // A change of the filter travels with the next commit. This sends it if the source is idle.
  void announce_while_idle();
  bool has_adopted_filter() const { return filter_adopted_; }
  // Takes them out of `read`, which is as of `as_of`. False, with nothing done, until capture has got that
  // far.
  bool add_schemas(dictionary::Dictionary& read, CommitPosition as_of);

  dictionary::LiveCatalog& catalog() { return dynamic_cast<dictionary::LiveCatalog&>(*capture_->catalog()); }
  CommitPosition captured() const { return capture_->watermark().complete; }
  ReadPosition reading() const { return source_->position(); }

  const DatabaseInfo& database() const { return capture_->catalog()->database(); }
  std::uint64_t records_read() const { return capture_->records_read(); }
  CaptureCounters counters() const { return capture_->counters(); }
  // The tables that have columns to fetch, or of which rows were fetched.
  std::vector<monitor::FetchedTable> fetched_tables() const;
  // Fills in the database and the positions.
  void describe(monitor::AgentStatus& status) const;

 private:
  void start_afresh();
  void resume();
  bool adopt_filter();
  void announce(std::span<const SchemaChange> changes);
  void capture(RecordBatch records);
  // The logs' position is that of the end of a batch, and the journal may be ahead of capture.
  bool can_checkpoint() const {
    return unread_.records.empty() && !capture_->muted() && capture_->records_read() != 0;
  }
  void note_timeline(SteadyTime looked_at, bool found, bool has_new_commit);
  void watch_containers(const RecordBatch& records);
  void store_events(const Watermark& watermark);
  void send_heartbeat();
  void save_checkpoint();
  void keep_withheld();
  void store_pending_events();
  void append(Bytes events, Watermark watermark, bool continues = false);
  bool is_short_of_room(const journal::JournalStats& journal);

  const Config& config_;
  Parts parts_;
  CheckpointStore store_;
  control::CheckpointPace pace_;
  Checkpoint checkpoint_;
  dictionary::Withheld saved_withheld_ = load_withheld(parts_.disk, config_.state_dir);
  std::optional<Fetcher> fetcher_;
  std::unique_ptr<Capture> capture_;
  std::unique_ptr<LiveRecordSource> source_;
  std::optional<ContainerWatch> containers_;  // Until it has warned.
  RecordBatch unread_;                        // What follows a commit whose rows were fetched.
  ByteBuffer events_;
  journal::AdaptiveEncoder encoder_;
  bool filter_adopted_ = false;
  Watermark stored_;  // Of the journal's last batch.
  SteadyTime stored_at_{};
  std::uint64_t free_bytes_ = 0;
  SteadyTime free_bytes_until_{};
};

// In the state folder, if the agent has exported one because the configured dictionary had become too old.
inline constexpr const char* later_dictionary_file = "later-dictionary.txt";
// The file with which a new stream begins.
Path first_dictionary(Disk& disk, const Config& config);

// Where the logs are, and which of them belong to the catalog's database.
FollowOptions follow_options(const SourceConfig& source, const Catalog& catalog);

// One entry a thread, with the sequence from which a restart at `saved` reads.
std::vector<monitor::LogStatus> log_statuses(const ReadPosition& reading, const ReadPosition& saved);

}  // namespace redomirror::agent
