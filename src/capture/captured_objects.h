// Decides, by the numbers in an undo record, what becomes of a change.
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "capture/open_slots.h"
#include "model/row_piece.h"
#include "oracle/dictionary/catalog.h"
#include "oracle/values/masks.h"

namespace redomirror {

class TableCipher;

struct CapturedTable {
  TablePtr table;
  // By stored position, the columns that are not mirrored; empty if all are. They never leave the host.
  std::vector<bool> left_out;
  std::uint64_t since_transaction = 0;  // A filter change added it: earlier transactions do not count.
  std::uint64_t widened_at = 0;         // The first transaction since it, or a column of it, was added.
  Scn described_from = 0;               // Its definition may not fit earlier redo.
  bool undecodable = false;             // As the table says; that is seldom in the processor's cache.
  Fetch fetch = Fetch::never;           // The most that any of its columns needs.
  std::shared_ptr<const TableEncryption> encryption{};  // Null for most.
  mutable std::shared_ptr<TableCipher> cipher{};        // Made for the first encrypted value.

  ColumnMasks masks{};  // By stored position; empty if it has none.
  mutable ByteBuffer masked_values{};

  void blank_left_out(RowPiece& piece) const;
  // The masked values last until the next call.
  void mask(RowPiece& piece) const;
};

struct CapturedObject {
  enum class Use : std::uint8_t {
    ignored,
    mirrored,
    dictionary,  // A SYS table that the catalog follows.
    undecided,   // Not in the dictionary, but new enough that its definition may be about to commit.
  };

  Use use = Use::ignored;
  Segment::Kind kind = Segment::Kind::rows;
  // Its rows travel as they are, in every transaction, so `table` need not be looked at. With thousands of
  // tables that is seldom in the processor's cache. It may be false all the same.
  bool is_plain = false;
  const CapturedTable* table = nullptr;  // Null unless it is known.
  const TableDef* definition = nullptr;  // That table's.
};

class CapturedObjects {
 public:
  explicit CapturedObjects(const Catalog* catalog);

  CapturedObject find(std::uint32_t object) {
    const Recent& recent = recent_for(object);
    return recent.valid && recent.object == object ? recent.found : look_up(object);
  }
  // A quick look, which may miss.
  bool is_known_as_ignored(std::uint32_t object) const {
    return recently_ignored_[object & (recently_ignored_.size() - 1)] == object;
  }
  // With so many tables, finding an object misses the processor's cache unless it is fetched ahead.
  bool are_many() const { return tables_.size() > 256; }
  [[gnu::always_inline]] void prefetch(std::uint32_t object) const {
    __builtin_prefetch(&recent_[object & (recent_.size() - 1)]);
    __builtin_prefetch(&recently_ignored_[object & (recently_ignored_.size() - 1)]);
  }
  CapturedObject find_by_data_object(std::uint32_t data_object);
  bool fetches() const { return fetches_; }

  // The dictionary did not claim this object in time, so rows of it were let go.
  void pass_over(std::uint32_t id);
  bool passed_over(const TableDef& table, bool only_rows) const;
  bool passed_over_new_rows(const TableDef& before, const TableDef& after) const;
  // From now on, an unknown object is undecided only if the statements of these transactions show that it
  // is mirrored. The rows of any other are let go.
  void distrust_unknown_objects(const OpenSlots& slots) { slots_ = &slots; }

  void apply(const SchemaChange& change, std::uint64_t since_transaction);
  // The tables of which this transaction may have changed what was not captured at the time.
  std::vector<TablePtr> widened_after(std::uint64_t transaction) const;
  bool any_widened_after(std::uint64_t transaction) const { return transaction < newest_widening_; }
  // Takes the catalog's SYS tables anew. One that is new to it is captured from that transaction on.
  void take_system_tables(std::uint64_t since_transaction);
  bool missed_system_table(std::uint64_t transaction) const;
  void set_described_from(const std::map<std::uint32_t, Scn>& by_table);

  void save(Encoder& out) const;
  void restore(Decoder& in, std::uint32_t version);

 private:
  struct alignas(32) Recent {  // So that none lies in two cache lines.
    bool valid = false;
    std::uint32_t object = 0;
    CapturedObject found;
  };

  Recent& recent_for(std::uint32_t object) { return recent_[object & (recent_.size() - 1)]; }
  void forget_recent();
  CapturedObject look_up(std::uint32_t object);
  CapturedObject classify_unlisted(std::uint32_t id);
  bool may_travel(std::uint32_t id);
  void add(const TablePtr& table, CapturedObject::Use use, std::uint64_t since_transaction);
  void remove(std::uint32_t table_object);

  const Catalog* catalog_;
  bool fetches_ = false;
  const OpenSlots* slots_ = nullptr;
  std::map<std::uint32_t, CapturedTable> tables_;
  std::unordered_map<std::uint32_t, CapturedObject> by_object_;
  std::unordered_map<std::uint32_t, CapturedObject> by_data_object_;
  // The size of both is a power of two. An unused place of the second holds a number that belongs elsewhere.
  std::vector<Recent> recent_;
  std::vector<std::uint32_t> recently_ignored_;
  // What may_travel() has allowed at these revisions of the catalog and of the open statements.
  std::set<std::uint32_t> travelling_;
  std::pair<std::uint64_t, std::uint64_t> travelling_at_{};
  std::uint64_t newest_widening_ = 0;
  // Object numbers rise, so an unknown one below the newest in the first dictionary is of another schema.
  std::uint32_t newest_at_start_ = 0;
  std::set<std::uint32_t> passed_over_;
};

}  // namespace redomirror
