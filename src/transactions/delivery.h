// Hands one committed transaction to the sink: its pieces become rows, in batches of bounded size.
#pragma once

#include "transactions/fetched_rows.h"
#include "transactions/lobs/lob_rows.h"
#include "transactions/pending_transaction.h"
#include "transactions/row_builder.h"

namespace redomirror {

struct DeliveryContext {
  TableLayouts& layouts;
  SpillStore& store;
  bool fold_lobs;
  bool nulls_partial_longs = false;
};

class Delivery {
 public:
  Delivery(ChangeSink& sink, const DeliveryContext& context);
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;

  // The layouts already include the transaction's own schema changes. Its pieces are spent afterwards.
  void deliver(PendingTransaction& transaction, const TransactionInfo& info, LogPosition commit_at);

 private:
  // The operation whose pieces are being joined.
  struct Operation {
    const TableLayout* layout = nullptr;  // Null between operations.
    RowChange row;
    bool only_inert = true;
    bool unreadable = false;
  };

  void deliver_pieces(Bytes pieces, std::uint64_t offset);
  void take_lob_event(const StoredPiece& piece, std::uint64_t offset);
  void lend_memory();
  void take_back_memory();
  void finish_lobs();
  void finish_fetches();
  void take(const StoredPiece& piece);
  bool wanted(const PieceHeader& piece, const TableLayout& layout);
  bool rewritten_by_ddl(const TableDef& table, PieceOperation operation) const;
  void start_operation(const PieceHeader& piece, const TableLayouts::Found& found);
  void finish_operation();
  void abandon_operation();
  void make_room(const TableLayout& layout);
  void flush_rows();
  void report(const TableLayout& layout, const FaultEvent& fault);
  void report(const TableLayout& layout, Scn scn, const Error& error);

  ChangeSink& sink_;
  TableLayouts& layouts_;
  SpillStore& store_;

  PendingTransaction* transaction_ = nullptr;
  const TransactionInfo* info_ = nullptr;
  LogPosition commit_at_;
  std::vector<const TableLayout*> faulted_;
  PieceHeader found_for_;
  TableLayouts::Found found_;
  Operation operation_;
  RowBuilder builder_;
  FetchedRows fetched_;
  LobRows lobs_;
  bool has_lobs_ = false;  // Until the transaction shows one, its rows go straight to the sink.
  ByteSourcePtr lob_events_;
  std::shared_ptr<ByteBuffer> lent_memory_;

  std::vector<RowChange> rows_;
  std::vector<ColumnValue> values_;
  ColumnValue* next_value_ = nullptr;
  std::deque<ByteBuffer> chunks_;  // Those that the rows and the open operation borrow from.
};

}  // namespace redomirror
