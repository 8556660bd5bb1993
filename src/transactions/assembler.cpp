#include "transactions/assembler.h"

#include <algorithm>

#include "model/schema_codec.h"
#include "transactions/delivery_lane.h"
#include "transactions/origins.h"

namespace redomirror {
namespace {

constexpr std::uint32_t assembler_state_version = 4;
// Larger transactions are spilled before a checkpoint, which would otherwise copy them again and again.
constexpr std::size_t largest_in_checkpoint = std::size_t{64} << 10;
// A growing buffer is copied as it grows, so a large transaction goes to disk before the limit forces it.
constexpr std::size_t largest_in_memory = std::size_t{16} << 20;
// The rest of it follows in smaller steps. It is on its way to disk anyway, and apply needs the room at its
// commit.
constexpr std::size_t largest_beside_spilled = std::size_t{4} << 20;

bool is_too_large_for_memory(const PendingTransaction& transaction) {
  return transaction.memory_use() >
         (transaction.pieces.chunks().empty() ? largest_in_memory : largest_beside_spilled);
}

}  // namespace

class Assembler::Engine {
 public:
  Engine(ChangeSink& sink, const AssemblerOptions& options, Decoder* saved)
      : sink_(sink),
        options_(options),
        store_(*options.disk, options.spill_directory),
        delivery_(sink, {layouts_, store_, options.fold_lobs, options.nulls_partial_longs}) {
    if (saved != nullptr) restore(*saved);
    store_.remove_strays();
    if (layouts_.described()) start_sink();
  }

  void join_midway(TablesEvent tables) {
    is_midway_ = options_.deliver_incomplete = true;
    layouts_.reset(std::move(tables));
    start_sink();
  }

  void feed(Bytes events) {
    Event event;
    for (EventReader reader(events); reader.next(event);) {
      if (event.kind == EventKind::piece) {
        change(event.handle, [&](PendingTransaction& open) { open.pieces.push(event.piece, event.body); });
      } else {
        take(event);
      }
    }
  }

  void finish() {
    if (!options_.deliver_incomplete) return;
    for (PendingTransaction* open : oldest(transactions_.size())) {
      TransactionInfo info = describe(*open);
      info.commit_seen = false;
      if (!open->pieces.empty() || !open->faults.empty()) deliver(*open, info, {});
      close(*open);
    }
  }

  void save(Encoder& out) {
    for (PendingTransaction& transaction : transactions_) {
      if (store_.enabled() && transaction.open && transaction.memory_use() > largest_in_checkpoint &&
          transaction.pieces.size() > largest_in_checkpoint) {
        spill(transaction);
      }
    }
    out.number(assembler_state_version);
    layouts_.save(out);
    store_.save(out);
    out.number(transactions_.size());
    for (const PendingTransaction& transaction : transactions_) transaction.save(out);
  }

  std::vector<PendingTransaction*> oldest(std::size_t most) {
    std::vector<PendingTransaction*> open;
    for (PendingTransaction& transaction : transactions_) {
      if (transaction.open) open.push_back(&transaction);
    }
    std::stable_sort(open.begin(), open.end(),
                     [](const auto* a, const auto* b) { return a->begin.scn < b->begin.scn; });
    open.resize(std::min(most, open.size()));
    return open;
  }

  void use_lane(DeliveryLane& lane) { lane_ = &lane; }
  const TableLayouts& layouts() const { return layouts_; }
  SpillStore& store() { return store_; }
  std::size_t open_count() const { return open_count_; }

 private:
  void restore(Decoder& in) {
    const std::uint32_t version = in.version(assembler_state_version);
    layouts_.restore(in);
    store_.restore(in);
    for (std::size_t left = in.count(); left > 0; --left) {
      PendingTransaction& transaction = transactions_.emplace_back();
      transaction.restore(in, version);
      memory_use_ += transaction.memory_use();
      open_count_ += transaction.open ? 1 : 0;
    }
  }

  void take(const Event& event) {
    switch (event.kind) {
      case EventKind::stream_start:
        for (PendingTransaction& transaction : transactions_) close(transaction);
        layouts_to_change().forget();
        break;
      case EventKind::tables:
        layouts_to_change().reset(event.read<TablesEvent>());
        if (lane_ == nullptr) start_sink();
        break;
      case EventKind::begin: begin(event); break;
      case EventKind::undo:
        change(event.handle,
               [&](PendingTransaction& open) { open.undo(event.read<PieceUndo>(), layouts_, store_); });
        break;
      case EventKind::schema_change:
        find(event.handle).schema_changes.push_back(event.read<SchemaChange>());
        break;
      case EventKind::fault:
      case EventKind::loose_fault: add_fault(event); break;
      case EventKind::fetch: find(event.handle).fetches.push_back(event.read<FetchEvent>()); break;
      case EventKind::merge: merge(event); break;
      case EventKind::adopt:
      case EventKind::adopt_on_top: adopt(event); break;
      case EventKind::commit: commit(find(event.handle), event.read<CommitEvent>()); break;
      case EventKind::rollback: close(find(event.handle)); break;
      default: damaged("it holds an event that has no place here");
    }
  }

  void start_sink() { sink_.start(layouts_.database(), layouts_.tables(), layouts_.as_of()); }

  // Handles are given out densely, so a wild one is damage.
  void begin(const Event& event) {
    if (event.handle >= transactions_.size() && (is_midway_ || event.handle == transactions_.size()))
      transactions_.resize(std::size_t{event.handle} + 1);
    if (event.handle >= transactions_.size() || transactions_[event.handle].open)
      damaged("a transaction begins out of turn");
    transactions_[event.handle].begin = event.read_begin();
    transactions_[event.handle].open = true;
    ++open_count_;
  }

  void adopt(const Event& event) {
    const auto adopted = Decoder(event.body, "event").number<TransactionHandle>();
    find(std::max(event.handle, adopted));  // Which may move them all.
    PendingTransaction& owner = find(event.handle);
    PendingTransaction& orphan = find(adopted);
    if (orphan.lacks_events) owner.miss_events();
    if (&owner == &orphan) damaged("a transaction adopts itself");
    memory_use_ -= owner.memory_use() + orphan.memory_use();
    if (event.kind == EventKind::adopt) {
      owner.pieces.adopt(orphan.pieces, store_);
    } else {
      owner.pieces.adopt_on_top(orphan.pieces, store_);
    }
    memory_use_ += owner.memory_use() + orphan.memory_use();
    close(orphan);
    if (store_.enabled() && is_too_large_for_memory(owner)) spill(owner);
  }

  void add_fault(const Event& event) {
    auto fault = event.read<FaultEvent>();
    fault.loose = event.kind == EventKind::loose_fault;
    find(event.handle).add_fault(std::move(fault));
  }

  void merge(const Event& event) {
    // Opening a transaction may move them all.
    for (Decoder handles(event.body, "event"); !handles.done();) find(handles.number<TransactionHandle>());
    PendingTransaction& owner = find(event.handle);
    std::vector<PendingTransaction*> members;
    std::vector<const PieceStack*> stacks{&owner.pieces};
    for (Decoder handles(event.body, "event"); !handles.done();) {
      PendingTransaction& member = find(handles.number<TransactionHandle>());
      if (std::ranges::count(stacks, &member.pieces) != 0) damaged("a transaction is merged twice");
      if (member.lacks_events) owner.miss_events();
      members.push_back(&member);
      stacks.push_back(&member.pieces);
    }
    PieceStack all = PieceStack::merged(stacks, store_, std::min(largest_in_memory, options_.memory_limit));
    for (PendingTransaction* member : members) {
      for (FaultEvent& fault : member->faults) owner.add_fault(std::move(fault));
      close(*member);
    }
    memory_use_ += all.memory_use() - owner.memory_use();
    owner.pieces.clear(store_);
    owner.pieces = std::move(all);
  }

  void commit(PendingTransaction& transaction, const CommitEvent& commit) {
    for (const SchemaChange& change : transaction.schema_changes)
      layouts_to_change().apply(change, commit.position.scn);
    layouts_.advance(commit.position);
    TransactionInfo info = describe(transaction);
    info.position = commit.position;
    info.commit_time = WallTime(std::chrono::seconds(commit.unix_time));
    const bool has_content = !transaction.pieces.empty() || !transaction.schema_changes.empty() ||
                             !transaction.faults.empty() || !transaction.fetches.empty();
    if ((has_content || (is_midway_ && !info.begin_seen)) &&
        (info.begin_seen || options_.deliver_incomplete)) {
      deliver(transaction, info, commit.log_position);
    }
    close(transaction);
  }

  void deliver(PendingTransaction& transaction, const TransactionInfo& info, LogPosition commit_at) {
    memory_use_ -= transaction.memory_use();
    if (lane_ == nullptr) {
      delivery_.deliver(transaction, info, commit_at);
    } else {
      lane_->take(transaction, info, commit_at, {layouts_, store_, options_.fold_lobs});
    }
    memory_use_ += transaction.memory_use();
  }

  TableLayouts& layouts_to_change() {
    if (lane_ != nullptr) lane_->catch_up();
    return layouts_;
  }

  TransactionInfo describe(const PendingTransaction& transaction) {
    TransactionInfo info;
    info.xid = transaction.begin.xid;
    info.container_id = transaction.begin.container_id;
    info.size = transaction.pieces.size();
    info.begin_seen = transaction.begin.begin_seen;
    info.origin = origins_.find(transaction.begin.origin, layouts_.database().character_set);
    return info;
  }

  void close(PendingTransaction& transaction) {
    if (!transaction.open) return;
    memory_use_ -= transaction.memory_use();
    transaction.close(store_);
    memory_use_ += transaction.memory_use();
    --open_count_;
  }

  // Every change that can take memory goes through here.
  template <class Change>
  void change(TransactionHandle handle, const Change& make_change) {
    PendingTransaction& transaction = find(handle);
    const std::size_t before = transaction.memory_use();
    make_change(transaction);
    const std::size_t after = transaction.memory_use();
    if (after == before) return;
    memory_use_ += after - before;
    if (!store_.enabled()) return;
    if (is_too_large_for_memory(transaction)) spill(transaction);
    if (memory_use_ > options_.memory_limit) spill_largest();
  }

  void spill(PendingTransaction& transaction) {
    memory_use_ -= transaction.memory_use();
    transaction.spill(store_);
    memory_use_ += transaction.memory_use();
  }

  // Down to half the limit, so that the sorting is rare. Buffers kept for reuse go first.
  void spill_largest() {
    std::vector<PendingTransaction*> holders;
    for (PendingTransaction& transaction : transactions_) {
      if (!transaction.open) spill(transaction);
      if (transaction.memory_use() > 0) holders.push_back(&transaction);
    }
    std::stable_sort(holders.begin(), holders.end(),
                     [](const auto* a, const auto* b) { return a->memory_use() > b->memory_use(); });
    for (PendingTransaction* transaction : holders) {
      if (memory_use_ <= options_.memory_limit / 2) break;
      spill(*transaction);
    }
  }

  PendingTransaction& find(TransactionHandle handle) {
    if (handle < transactions_.size() && transactions_[handle].open) return transactions_[handle];
    if (!is_midway_) damaged("an event belongs to no open transaction");
    if (handle >= transactions_.size()) transactions_.resize(std::size_t{handle} + 1);
    transactions_[handle].begin = {};
    transactions_[handle].miss_events();
    transactions_[handle].open = true;
    ++open_count_;
    return transactions_[handle];
  }

  [[noreturn]] static void damaged(const char* reason) { Decoder({}, "event stream").fail(reason); }

  ChangeSink& sink_;
  AssemblerOptions options_;
  SpillStore store_;
  TableLayouts layouts_;
  Delivery delivery_;
  OriginCache origins_;
  DeliveryLane* lane_ = nullptr;
  std::vector<PendingTransaction> transactions_;  // By handle.
  bool is_midway_ = false;
  std::size_t open_count_ = 0;
  std::size_t memory_use_ = 0;
};

Assembler::Assembler(ChangeSink& sink, const AssemblerOptions& options)
    : engine_(std::make_unique<Engine>(sink, options, nullptr)) {}
Assembler::Assembler(ChangeSink& sink, const AssemblerOptions& options, Decoder& saved)
    : engine_(std::make_unique<Engine>(sink, options, &saved)) {}
Assembler::Assembler(ChangeSink& sink, const AssemblerOptions& options, TablesEvent tables)
    : Assembler(sink, options) {
  engine_->join_midway(std::move(tables));
}
Assembler::~Assembler() = default;

void Assembler::restore_layouts(Decoder& saved, TableLayouts& layouts) {
  saved.version(assembler_state_version);
  layouts.restore(saved);
}

void Assembler::feed(Bytes events) { engine_->feed(events); }
void Assembler::finish() { engine_->finish(); }
void Assembler::use_lane(DeliveryLane& lane) { engine_->use_lane(lane); }
void Assembler::save(Encoder& out) { engine_->save(out); }
void Assembler::saved_durably() { engine_->store().saved_durably(); }
const DatabaseInfo& Assembler::database() const { return engine_->layouts().database(); }
std::vector<TablePtr> Assembler::tables() const { return engine_->layouts().tables(); }
std::size_t Assembler::open_count() const { return engine_->open_count(); }

std::vector<OpenTransaction> Assembler::oldest_open(std::size_t most) const {
  std::vector<OpenTransaction> described;
  for (const PendingTransaction* open : engine_->oldest(most)) {
    described.push_back(
        {open->begin.xid, open->begin.scn, open->pieces.size(), !open->pieces.chunks().empty()});
  }
  return described;
}

}  // namespace redomirror
