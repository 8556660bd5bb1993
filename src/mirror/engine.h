// One mirror: journal to target, a step at a time, on the seams for disk, clock, source and target.
//
// One thread calls step(). That thread alone changes the state and uses the target; other threads give it
// commands through a queue, and read a published copy of its state, so nothing that a target or the source
// does can hold them up.
//
// A step obeys the commands, and then goes as far down this list as it can:
//   1. Connect and claim the target, and read its position and ledger (a Session). Look at both again every
//   few
//      seconds, to notice a target that went back or lost a table.
//   2. With no position there and a baseline wanted, read the baseline.
//   3. Feed one batch of the journal (Stream) through the Barrier to the Applier. At each level that the
//   barrier
//      finds, the Loader and any queued work get their turn.
//   4. Once caught up, commit, and let the Loader read one part from the source.
//
// Any fault ends the session. The next one starts from what the target says, so there is no other recovery.
#pragma once

#include <atomic>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <variant>

#include "control/new_stream.h"
#include "journal/commit_finder.h"
#include "mirror/arrivals.h"
#include "mirror/loader.h"
#include "mirror/stream.h"
#include "monitor/alarms.h"

namespace redomirror::mirror {

enum class State : std::uint8_t {
  starting,
  loading,  // A baseline is being read or loaded.
  applying,
  idle,
  delaying,
  paused,
  retrying,
  stopped,
  promoting,
  promoted,
};

struct Settings {
  ApplyOptions apply{};
  Duration delay{};
  bool baseline = false;
  Scn start_scn = 0;
  std::uint64_t transaction_memory = std::uint64_t{48} << 20U;
};

// These first end what is under way: a load at once, and a transaction that takes over 3 seconds more.
struct Pause {};
struct Resume {};  // Also tries again what stopped the mirror.
struct Skip {
  std::optional<Xid> xid{};                  // Otherwise whatever the mirror has stopped on.
  std::optional<std::string> replacement{};  // The target's own SQL, in place of a failed DDL.
};
struct WithdrawReplacement {
  Scn scn = 0;  // Of a DDL that was to be skipped or replaced.
};
struct Reload {
  std::vector<TablePtr> tables;
};
struct Reconfigure {};  // The settings have changed.
// `record` runs once the session has ended, and gives what is stored as the promotion.
struct Promote {
  std::function<Promotion()> record;
};

// These wait their turn.
// Overrules a pause and the delay until EndDrain; with `keep_delay`, both still hold changes back. It is
// answered when all that can be applied has been, and the target has been looked at once more.
struct Drain {
  bool keep_delay = false;
};
struct EndDrain {};  // Also after a promotion's record has changed.
// A stopped mirror runs once more for it, which takes the target to right in front of the fault.
struct AtLevel {
  std::function<void(const Level&)> work;
};

using Command = std::variant<Pause, Resume, Skip, WithdrawReplacement, Reload, Reconfigure, Promote, Drain,
                             EndDrain, AtLevel>;

// The published copy.
struct View {
  State state = State::starting;
  std::optional<control::Incarnation> source;  // That the target mirrors, once it has a position.
  bool has_read_ledger = false;                // Since this process began. Until then, `apply` knows nothing.
  bool is_target_in_doubt = false;             // Since a fault, it has not been asked again.
  Duration delay{};
  LoadProgress load;
  Scn dictionary_scn = 0;
  journal::BatchNumber fed = 0;
  // The target has every commit up to `settled`, provided that it stands at `settled_if` or later.
  Watermark settled;
  CommitPosition settled_if;
  journal::BatchNumber settled_batch = 0;
  std::size_t open_transactions = 0;
  std::vector<OpenTransaction> oldest_open;
  std::vector<monitor::Alarm> alarms;
  std::optional<monitor::Alarm> fault;  // The latest that made it stop or retry.
  std::optional<monitor::Alarm> last_error;
  ApplyStatistics apply;
  TargetSession target_session;
  std::shared_ptr<const ApplyOptions> rules;  // Null if it has none.
  bool has_checked_rules = false;             // The ledger has been reconciled with them.

  Watermark applied() const;
  bool is_changing(std::uint32_t object) const {
    return apply.gathering && apply.gathering->redefined_object == object;
  }
  // Nothing unless the mirror has stopped, and one transaction is known to be the cause.
  std::optional<StoppedTransaction> transaction_at_fault() const;
};

inline bool has_taken_over(State state) { return state == State::promoting || state == State::promoted; }

class Engine {
 public:
  struct Parts {
    Disk& disk;
    Clock& clock;
    const journal::Journal& journal;
    Arrivals& arrivals;
    Path folder;  // The mirror's own.
    snapshots::Store store;
    std::function<Settings()> read_settings;
    std::function<std::unique_ptr<Target>()> make_target;
    source::Reader& source;
    snapshots::ReadLimits read_limits{};
    Duration checkpoint_interval = std::chrono::seconds(1);
    std::uint64_t checkpoint_bytes = std::uint64_t{256} << 20U;  // Of journal; keep it well under the quota.
    // Throws if the agent cannot give that damaged batch again.
    std::function<void(journal::BatchNumber)> fetch_again = [](journal::BatchNumber) {};
    std::function<void()> journal_freed = [] {};
    // Gives this mirror another's checkpoint, if the journal no longer reaches back to its own.
    std::function<void()> join_journal = [] {};
    std::function<void(snapshots::Snapshot&)> on_baseline_read{};
    // A command is waiting; and a moment's wait for its answer.
    std::function<void()> wake = [] {};
    std::function<void(const std::future<std::string>&)> await = [](const std::future<std::string>& answer) {
      answer.wait_for(std::chrono::milliseconds(50));
    };
  };

  Engine(std::string name, Parts parts);
  ~Engine();

  // Returns how long there is nothing to do, unless the journal grows or a command comes.
  Duration step();
  // After the last step: commits, takes a checkpoint, and refuses all commands.
  void finish();

  // Any other thread may call the rest.

  // Returns the command's message once it is carried out, or throws its error. `check` is called while it
  // waits, and may throw to withdraw the command.
  std::string ask(
      Command command, const std::function<void()>& check = [] {});
  View view() const;
  // Cheaper, since it copies nothing of the ledger and the tables' statistics. `look` may take what it needs
  // of those, while apply waits.
  View summary(const std::function<void(View&, const ApplyStatistics&)>& look = {}) const;
  State state() const;
  // The age of the oldest commit that the target lacks, at most; nothing if there is no evidence.
  std::optional<std::int64_t> lag_ms(const View& view) const;
  journal::BatchNumber first_needed() const { return first_needed_; }  // Earlier batches may be trimmed.
  TableWatch& watch() { return watch_; }
  ObjectList& objects() const { return objects_; }
  const Parts& parts() const { return parts_; }
  const std::string& name() const { return name_; }
  // Throws Interrupted while a command, or the end, is waiting for a load.
  void check_halt() const;
  bool is_halting() const { return halts_ > 0 || is_ending_; }
  void end() { is_ending_ = true; }
  bool is_ending() const { return is_ending_; }
  void interrupt();  // Rolls back what is under way.
  // The target has not answered a question on another connection since then; nothing once it has.
  void note_silence(std::optional<SteadyTime> since, bool is_locked = false);

 private:
  struct Request;
  struct Session;
  using RequestPtr = std::shared_ptr<Request>;

  // Commands.
  bool withdraw(const RequestPtr& request);
  RequestPtr take_request(bool at_level);
  template <class Work>
  void answer(Request& request, const Work& work);
  std::string obey(const Pause&);
  std::string obey(const Resume&);
  std::string obey(const Skip& skip);
  std::string obey(const WithdrawReplacement& withdrawal);
  std::string obey(const Reload& reload);
  std::string obey(const Reconfigure&);
  std::string obey(const Promote& promote);
  std::string obey(const EndDrain&);
  void change_orders(const std::function<void(Orders&)>& change);
  void obey_commands();
  void answer_waiting_commands();
  void at_level(Scn scn);

  // Running.
  void read_folder();
  void read_settings();
  // A pause waits for an uneven target to become level.
  bool is_paused() const { return orders_.paused && !draining_ && !progress_.is_uneven(); }
  Duration time_to_hold(journal::BatchNumber batch) const;
  Duration delay() const { return draining_ && !draining_->keep_delay ? Duration() : settings_.delay; }
  void restart();
  void open_session();
  void close_session(bool with_checkpoint);
  Duration rest();
  Duration run();
  Duration follow();
  bool check_target();
  void keep_former_names();
  bool look_at_target();
  void doubt_target();
  bool has_filter_changed();
  void note_fault(const std::exception& fault);
  bool has_alarm() const;
  void note_progress(State state, bool is_past_fault);
  void publish(bool is_settled);

  const std::string name_;
  const Parts parts_;
  const LoadContext loads_;
  ApplyProgress progress_;
  TableWatch watch_;
  mutable journal::CommitFinder unapplied_{parts_.journal};
  mutable ObjectList objects_{parts_.disk, parts_.folder};
  std::atomic<journal::BatchNumber> first_needed_ = 1;
  std::atomic<int> halts_ = 0;  // Commands that are waiting to end what is under way.
  std::atomic<bool> is_ending_ = false;
  std::atomic<bool> interrupted_ = false;

  Settings settings_;
  Orders orders_;
  bool has_read_folder_ = false;
  std::optional<Drain> draining_;
  bool owes_pause_ = false;   // It is to pause once the target is level.
  bool tries_again_ = false;  // Although it stands stopped.
  bool has_tried_for_level_ = false;
  bool has_begun_anew_ = false;  // After a fault with no position, and it has not got past that yet.
  SteadyTime look_at_{};
  bool wants_look_ = true;  // At the ledger, although it is paused.
  SteadyTime retry_at_{};
  Duration retry_pause_{};
  SteadyTime sound_at_{};  // When it last was not retrying.
  std::optional<journal::RunReader>
      ahead_;  // While it stands stopped, the journal is searched for a new filter.
  std::set<std::uint32_t> excluded_later_;
  std::vector<RequestPtr> drains_;
  SteadyTime listed_at_{};

  mutable std::mutex mutex_;          // Guards the rest, and is never held during a call to anything outside.
  std::unique_ptr<Session> session_;  // Only the engine's thread replaces it.
  std::deque<RequestPtr> requests_;
  std::atomic<std::size_t> waiting_for_level_ = 0;
  bool finished_ = false;
  View view_;
  std::optional<SteadyTime> silent_since_;
  bool is_locked_ = false;  // By the target's last answer.
  mutable monitor::Alarms alarms_;
};

}  // namespace redomirror::mirror
