#include "agent/core.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "agent/logs/source_store.h"
#include "agent/wallet_file.h"
#include "base/log.h"
#include "base/warn_once.h"
#include "control/state_file.h"
#include "journal/batch_note.h"

namespace redomirror::agent {
namespace {

// What a restart may have to read again: while there is a backlog, and once it is drained.
constexpr std::uint64_t most_redo_between_checkpoints = std::uint64_t{512} << 20U;
constexpr std::uint64_t most_redo_unsaved_when_idle = std::uint64_t{64} << 20U;
// Row changes of other pluggable databases, with none of ours, before the dictionary is doubted.
constexpr std::uint64_t most_changes_of_others_unremarked = 1000;
// The events that describe thousands of tables are larger than any that follow.
constexpr std::size_t largest_kept_events = std::size_t{4} << 20U;
// How long the disk's free space is taken as known.
constexpr Duration free_space_interval = std::chrono::milliseconds(20);
// How often the position is passed on while no mirrored table changes.
constexpr Duration heartbeat_interval = std::chrono::milliseconds(500);

// A lone thread shows by its logs.
std::vector<std::uint32_t> cluster_threads(const dictionary::Dictionary& dictionary) {
  return dictionary.database.threads.size() > 1 ? dictionary.database.threads : std::vector<std::uint32_t>();
}

}  // namespace

Path first_dictionary(Disk& disk, const Config& config) {
  const Path later = config.state_dir / later_dictionary_file;
  return disk.exists(later) ? later : config.source.dictionary;
}

FollowOptions follow_options(const SourceConfig& source, const Catalog& catalog) {
  const DatabaseInfo& database = catalog.database();
  FollowOptions options;
  if (!source.url.empty()) options.open_store = std::bind_front(open_source_store, source);
  options.first_threads = cluster_threads(dynamic_cast<const dictionary::LiveCatalog&>(catalog).dictionary());
  options.archive_dirs = source.archive_dirs;
  options.online_logs = source.online_logs;
  options.threads.assign(source.threads.begin(), source.threads.end());
  options.dbid = database.dbid;
  options.resetlogs_id = database.resetlogs_id;
  options.alarm_after = source.missing_log_alarm;
  options.start_scn = database.dictionary_scn;
  for (const Scn earlier : {database.oldest_open_scn, source.read_from_scn}) {
    if (earlier != 0) options.start_scn = std::min(options.start_scn, earlier);
  }
  return options;
}

std::vector<monitor::LogStatus> log_statuses(const ReadPosition& reading, const ReadPosition& saved) {
  std::vector<monitor::LogStatus> logs;
  for (const ThreadPosition& thread : reading) {
    const LogPosition& at = thread.log_write;
    const auto kept = std::ranges::find_if(saved, [&](const ThreadPosition& other) {
      return other.log_write.thread == at.thread && other.resetlogs_id == thread.resetlogs_id;
    });
    logs.push_back({at.thread, at.sequence, at.block, kept == saved.end() ? 0 : kept->log_write.sequence});
  }
  return logs;
}

Core::Core(const Config& config, Parts parts)
    : config_(config),
      parts_(std::move(parts)),
      store_(parts_.disk, config.state_dir),
      pace_(parts_.clock, parts_.checkpoint_interval, most_redo_between_checkpoints),
      checkpoint_(store_.load().value_or(Checkpoint())) {
  // Until something is captured, the dictionary may still be exchanged for the right one.
  if (parts_.journal.stats().appended == 0 && checkpoint_.last_batch == 0) {
    start_afresh();
  } else {
    resume();
  }
  capture_->guard_exclusions();
  // A core is made anew after each fault, so a master key that the wallet has gained needs no restart.
  capture_->decrypt_with(load_master_keys(config.source.wallet, config.source.wallet_password_file));
  if (parts_.fetch_source)
    capture_->fetch_with(fetcher_.emplace(*parts_.fetch_source, config_.state_dir / "source"));
  containers_.emplace(database());
  if (parts_.timeline != nullptr) parts_.timeline->note_read(stored_, {}, false);
}

void Core::start_afresh() {
  SourceConfig source = config_.source;
  source.dictionary = first_dictionary(parts_.disk, config_);
  if (source.dictionary != config_.source.dictionary) source.read_from_scn = 0;
  auto catalog = Catalog::load(source.dictionary, config_.filter, saved_withheld_);
  for (const std::string& warning : catalog->warnings()) log_warning(warning);
  FollowOptions options = follow_options(source, *catalog);
  if (parts_.look_back && source.read_from_scn == 0 && catalog->database().oldest_open_scn == 0) {
    options.start_scn = parts_.look_back(options);
  }
  const CaptureOptions start{.start_after = CommitPosition::through(catalog->database().dictionary_scn)};
  capture_ = std::make_unique<Capture>(std::move(catalog), start);
  source_ = parts_.open_source(options);
  if (parts_.journal.stats().stream == 0)
    parts_.journal.begin(checkpoint_.stream != 0 ? checkpoint_.stream : parts_.new_stream);
  checkpoint_.stream = parts_.journal.stats().stream;
  checkpoint_.read_from_scn = options.start_scn;
  save_checkpoint();
}

void Core::resume() {
  const journal::JournalStats journal = parts_.journal.stats();
  if (checkpoint_.stream == 0)
    throw journal::DamagedFile(config_.state_dir, "it holds a journal but no checkpoint",
                               damaged_state_remedy);
  if (journal.stream != checkpoint_.stream || journal.appended < checkpoint_.last_batch) {
    throw journal::DamagedFile(
        config_.state_dir,
        fmt::format("the journal lacks batch {}, which the checkpoint follows", checkpoint_.last_batch),
        damaged_state_remedy);
  }
  Decoder saved(checkpoint_.capture.bytes(), "the agent's checkpoint");
  capture_ = std::make_unique<Capture>(store_.load_catalog(checkpoint_), saved);
  try {
    if (const auto last = parts_.journal.last_batch()) {
      stored_ = last->watermark();
      capture_->mute_until(note_of(*last).records_read);
    }
  } catch (const journal::DamagedBatch& damage) {
    throw journal::DamagedFile(damage.where(), damage.problem(), damaged_state_remedy);
  }
  store_pending_events();

  FollowOptions options = follow_options(config_.source, *capture_->catalog());
  // Until a position is saved, only the first dictionary tells the threads.
  if (const Path first = first_dictionary(parts_.disk, config_);
      checkpoint_.position.empty() && real_disk().exists(first))
    options.first_threads = cluster_threads(dictionary::load_dictionary_outline(first));
  options.start_scn = checkpoint_.read_from_scn;
  options.position = checkpoint_.position;
  source_ = parts_.open_source(options);
}

Core::Step Core::step() {
  const bool has_room = parts_.journal.has_room();
  encoder_.set_waiting(!has_room, parts_.clock.steady());
  if (!has_room) return Step::no_room;
  const bool is_amid_batch = !unread_.records.empty();
  if (!is_amid_batch && !filter_adopted_ && !capture_->muted() && adopt_filter()) save_checkpoint();
  RecordBatch records = is_amid_batch ? unread_ : RecordBatch();
  const SteadyTime looked_at = parts_.clock.steady();
  const std::uint64_t commits_before = counters().commits;
  const bool found = is_amid_batch || source_->next(records);
  if (found) capture(records);
  send_heartbeat();
  note_timeline(looked_at, found, counters().commits != commits_before);
  if (pace_.due() || (!found && pace_.bytes() >= most_redo_unsaved_when_idle)) checkpoint();
  return found ? Step::worked : Step::idle;
}

void Core::note_timeline(SteadyTime looked_at, bool found, bool has_new_commit) {
  if (parts_.timeline == nullptr || capture_->muted()) return;
  const std::uint32_t reached = unread_.records.empty() ? source_->time_reached() : 0;
  parts_.timeline->note_read(capture_->watermark(), capture_->stamp_of(reached), has_new_commit);
  if (const auto quiet = found ? std::nullopt : source_->quiet_at_live_end())
    parts_.timeline->note_live_end(looked_at, *quiet, source_->position());
}

// Redo that is read again after a restart must meet the old filter, so a new one waits until that is done.
// True if it is new, and then a checkpoint has to be saved before any event is stored.
bool Core::adopt_filter() {
  Catalog& catalog = *capture_->catalog();
  const std::uint64_t revision = catalog.revision();
  const auto changes = catalog.change_filter(config_.filter, capture_->watermark().complete.scn);
  filter_adopted_ = true;
  if (changes.empty() && catalog.revision() == revision) return false;
  log_info(fmt::format("the filter has changed, which affects {} tables", changes.size()));
  announce(changes);
  return true;
}

bool Core::add_schemas(dictionary::Dictionary& read, CommitPosition as_of) {
  if (!can_checkpoint() || captured() < as_of || !parts_.journal.has_room()) return false;
  const std::string names = fmt::format("{}", fmt::join(read.schemas, ", "));
  const auto changes = catalog().add_schemas(std::move(read), captured().scn);
  announce(changes);
  save_checkpoint();
  if (names.empty()) {
    if (!changes.empty())
      log_info(fmt::format("the dictionary now tells more of {} tables and sequences", changes.size()));
    return true;
  }
  log_info(fmt::format(
      "the dictionary now describes {} too, which adds {} tables", names,
      std::ranges::count_if(changes, [](const SchemaChange& change) { return change.after != nullptr; })));
  return true;
}

void Core::announce_while_idle() {
  if (can_checkpoint() && capture_->announce_now(events_)) save_checkpoint();
}

void Core::announce(std::span<const SchemaChange> changes) {
  for (const std::string& warning : capture_->catalog()->warnings()) log_warning(warning);
  capture_->announce(changes, events_);
}

void Core::capture(RecordBatch records) {
  const std::uint64_t redo_before = capture_->counters().redo_bytes;
  const std::uint64_t revision = capture_->catalog()->revision();
  RecordBatch rest = records;
  bool has_new_filter = false;
  // What was written while the agent was down may share a batch with what is read again.
  if (const std::uint64_t again = capture_->muted_records();
      !filter_adopted_ && again < records.records.size()) {
    capture_->process({records.records.first(again), records.format, records.origin, 0}, events_);
    rest.records = records.records.subspan(again);
    has_new_filter = adopt_filter();
  }
  try {
    // Events that only a checkpoint can store have to wait for the end of the batch.
    do {
      rest = capture_->process(rest, events_);
    } while (!rest.records.empty() && (has_new_filter || events_.size() > journal::max_events_bytes));
  } catch (const Error&) {
    // Capture may have counted the commit at fault, which the mirror must never pass.
    if (!has_new_filter && events_.size() <= journal::max_events_bytes) store_events(stored_);
    throw;
  }
  unread_ = rest;
  records.records = records.records.first(records.records.size() - rest.records.size());
  if (capture_->catalog()->revision() != revision && !capture_->muted()) keep_withheld();
  pace_.advanced(capture_->counters().redo_bytes - redo_before);
  has_new_filter ? save_checkpoint() : store_events(capture_->watermark());
  if (containers_) watch_containers(records);
}

void Core::watch_containers(const RecordBatch& records) {
  containers_->look_at(records);
  if (containers_->changes_of_other_pluggables() < most_changes_of_others_unremarked) return;
  log_warning(containers_->warning());
  containers_.reset();
}

// A restart tells what is stored by the count of records alone, so the events of one count are stored all or
// not at all.
void Core::store_events(const Watermark& watermark) {
  if (events_.empty() || capture_->records_read() == 0) return;
  if (events_.size() > journal::max_events_bytes) return save_checkpoint();
  append(events_.bytes(), watermark);
  events_.clear();
  if (events_.capacity() > largest_kept_events) events_ = {};
}

void Core::send_heartbeat() {
  if (capture_->muted() || capture_->records_read() == 0 ||
      capture_->watermark().complete <= stored_.complete)
    return;
  if (parts_.clock.steady() - stored_at_ >= heartbeat_interval) append({}, capture_->watermark());
}

void Core::checkpoint() {
  if (pace_.has_advanced() && can_checkpoint()) save_checkpoint();
}

void Core::save_checkpoint() {
  parts_.journal.sync();
  const SteadyTime begun = parts_.clock.steady();
  Checkpoint next = checkpoint_;
  next.last_batch = parts_.journal.stats().appended;
  next.pending_events = std::exchange(events_, {});
  next.position = capture_->records_read() == 0 ? ReadPosition() : source_->position();
  next.capture.clear();
  Encoder out(next.capture);
  capture_->save(out);
  keep_withheld();
  store_.save(next, *capture_->catalog());
  checkpoint_ = std::move(next);
  store_pending_events();
  pace_.taken(begun);
}

// Loads go by this file, so it must not wait for the next checkpoint.
void Core::keep_withheld() {
  const dictionary::Withheld& withheld = capture_->catalog()->withheld();
  if (withheld == saved_withheld_) return;
  save_withheld(parts_.disk, config_.state_dir, withheld);
  saved_withheld_ = withheld;
  for (const std::string& rename : withheld.renames(dictionary::Filter(config_.filter)))
    warn_once(rename, rename);
}

// The cuts depend on the events alone, so a restart can tell which pieces the journal has.
void Core::store_pending_events() {
  const ByteBuffer pending = std::exchange(checkpoint_.pending_events, {});
  journal::BatchNumber number = checkpoint_.last_batch;
  for (Bytes rest = pending.bytes(); !rest.empty();) {
    const Bytes piece = rest.first(std::min(rest.size(), journal::max_events_bytes));
    rest = rest.subspan(piece.size());
    if (++number > parts_.journal.stats().appended)
      append(piece, rest.empty() ? capture_->watermark() : stored_, !rest.empty());
  }
}

void Core::append(Bytes events, Watermark watermark, bool continues) {
  const ByteBuffer note = journal::encode_note({capture_->records_read(), continues});
  watermark.read_at = parts_.clock.wall();
  const journal::JournalStats journal = parts_.journal.stats();
  const journal::BatchContent content{checkpoint_.stream, journal.appended + 1, watermark.read_at,
                                      watermark,          note.bytes(),         events};
  parts_.journal.append(config_.link.compression ? journal::Batch::encode(content, *config_.link.compression)
                                                 : encoder_.encode(content, is_short_of_room(journal)));
  stored_ = watermark;
  stored_at_ = parts_.clock.steady();
}

// Once what waits for the server takes a quarter of the room, each byte saved lets an outage last longer.
bool Core::is_short_of_room(const journal::JournalStats& journal) {
  constexpr std::uint64_t not_worth_asking = std::uint64_t{1} << 20U;
  const std::uint64_t kept = journal.appended + 1 - journal.first;
  if (kept == 0) return false;
  const journal::BatchNumber acknowledged = parts_.acknowledged ? parts_.acknowledged() : 0;
  const std::uint64_t unsent = std::min(kept, journal.appended - std::min(journal.appended, acknowledged));
  const std::uint64_t waiting = (journal.bytes + journal.unsynced_bytes) / kept * unsent;
  if (waiting > config_.journal.quota / 4) return true;
  if (waiting <= not_worth_asking) return false;
  if (const SteadyTime now = parts_.clock.steady(); now >= free_bytes_until_) {
    free_bytes_ = parts_.disk.free_bytes(config_.state_dir);
    free_bytes_until_ = now + free_space_interval;
  }
  return waiting > free_bytes_ / 3;
}

std::vector<monitor::FetchedTable> Core::fetched_tables() const {
  std::vector<monitor::FetchedTable> tables;
  if (!fetcher_) return tables;
  for (const TablePtr& table : capture_->catalog()->mirrored_tables()) {
    monitor::FetchedTable fetched{table->qualified_name(), table->fetched_columns(),
                                  fetcher_->rows_fetched(table->object)};
    if (!fetched.columns.empty() || fetched.rows != 0) tables.push_back(std::move(fetched));
  }
  return tables;
}

void Core::describe(monitor::AgentStatus& status) const {
  status.database =
      database().container_name.empty() ? database().name : database().name + '/' + database().container_name;
  status.start_scn = database().dictionary_scn;
  status.captured = monitor::progress_of(stored_);
  status.logs = log_statuses(source_->position(), checkpoint_.position);
  status.open_transactions = capture_->counters().open_transactions;
}

}  // namespace redomirror::agent
