#include "render/sql_renderer.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "oracle/lobs/lob_text.h"
#include "render/sql_literal.h"
#include "render/text_renderer.h"

namespace redomirror {
namespace {

struct SqlColumn {
  std::string name;
  const ColumnDecoder& decoder;
  std::string_view lob_type;  // Empty unless DBMS_LOB works on it.
};

std::string_view sql_lob_type(const ColumnDef& column) {
  if (column.type == ColumnType::clob) return column.national ? "NCLOB" : "CLOB";
  return column.type == ColumnType::blob ? "BLOB" : "";
}

struct SqlPlan {
  SqlPlan(DecoderPool& pool, const TableDef& definition) : decoders(pool), table(definition) {
    columns.reserve(table.columns.size());
    for (const ColumnDef& column : table.columns) add(column);
  }

  void add(const ColumnDef& column) {
    columns.push_back({sql_name(column.name), decoders.of(table, column), sql_lob_type(column)});
  }

  // Without a dictionary, columns become known as they are met.
  const SqlColumn& operator[](const ColumnValue& value) {
    while (columns.size() <= value.column) {
      ColumnDef column;
      column.name = fmt::format("COL {}", columns.size() + 1);
      column.type = ColumnType::raw;
      add(column);
    }
    return columns[value.column];
  }

  DecoderPool& decoders;
  const TableDef& table;
  std::string name = sql_name(table.owner) + '.' + sql_name(table.name);
  std::vector<SqlColumn> columns;
};

class SqlRenderer final : public TextRenderer<SqlPlan> {
 public:
  SqlRenderer(const RenderOptions& options, RenderOutput output)
      : TextRenderer(options, std::move(output)), lob_steps_(options.lob_steps) {}

  bool begin(const TransactionInfo& transaction) override {
    transaction_ = transaction;
    introduced_ = false;
    return true;
  }

  void change_schema(const SchemaChange& change) override {
    forget_plan(change.before);
    std::string_view text = change.text;
    text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
    if (text.empty()) return;
    introduce();
    out().append(text);
    if (text.find("--", text.rfind('\n') + 1) != std::string_view::npos) out().append("\n");
    out().append(text.ends_with(';') ? "\n" : ";\n");
  }

  void change_rows(std::span<const RowChange> rows) override {
    for (const RowChange& row : rows) {
      introduce();
      row_ = &row;
      plan_ = &plan_of(*row.table);
      if (row.table->anonymous) plan_->name = fmt::format("\"UNKNOWN\".\"OBJ# {}\"", row.object);
      try {
        append_row();
      } catch (const ValueError& error) {
        throw in_column(error, row, column_);
      }
      flush_if_large();
    }
  }

  void commit() override {
    if (introduced_)
      out().append(transaction_.commit_seen ? "commit;\n" : "-- not committed in these logs\n");
    TextRenderer::commit();
  }

 private:
  using Values = std::vector<ColumnValue>;

  void introduce() {
    if (std::exchange(introduced_, true)) return;
    out().append("-- transaction " + to_string(transaction_.xid));
    if (transaction_.commit_seen) out().append(fmt::format(", commit SCN {}", transaction_.position.scn));
    out().append(transaction_.begin_seen ? "\n" : ", begun before these logs\n");
  }

  void append_row() {
    if (row_->operation == RowOperation::erase) {
      out().append("delete from " + plan_->name);
      append_where(row_->before);
      out().append(";\n");
      return;
    }
    const bool is_insert = row_->operation == RowOperation::insert;
    if (is_insert) {
      append_insert();
    } else {
      append_update(assigned_values(), row_->before);
    }
    append_lob_steps();
  }

  // The columns that changed; if none did, the update set columns to the values that they had.
  Values assigned_values() const {
    Values changed;
    bool patched = false;
    for (const ColumnValue& value : row_->after) {
      const ColumnValue* old = find_column(row_->before, value.column);
      if (value.is_lob && value.lob().form == LobValue::Form::patches) {
        patched = true;
      } else if (old == nullptr || value.is_lob || old->is_lob || !same_bytes(old->bytes(), value.bytes())) {
        changed.push_back(value);
      }
    }
    return changed.empty() && !patched ? Values(row_->after.begin(), row_->after.end()) : changed;
  }

  void append_insert() {
    out().append("insert into " + plan_->name + "(");
    std::string_view separator;
    for (const ColumnValue& value : row_->after) {
      out().append(std::exchange(separator, ","));
      out().append((*plan_)[value].name);
    }
    out().append(") values (");
    separator = {};
    for (const ColumnValue& value : row_->after) {
      out().append(std::exchange(separator, ","));
      append_value(value, is_filled_later(value));
    }
    out().append(");\n");
  }

  void append_update(const Values& values, RowImage identity, bool is_step = false) {
    if (values.empty()) return;
    out().append("update " + plan_->name);
    std::string_view separator = " set ";
    for (const ColumnValue& value : values) {
      out().append(std::exchange(separator, ", "));
      out().append((*plan_)[value].name + " = ");
      append_value(value, !is_step && is_filled_later(value));
    }
    append_where(identity);
    out().append(";\n");
  }

  void append_where(RowImage identity) {
    std::string_view separator = " where ";
    for (const ColumnValue& value : identity) {
      const SqlColumn& column = (*plan_)[value];
      if (value.is_lob || !column.lob_type.empty()) continue;
      out().append(std::exchange(separator, " and "));
      out().append(column.name + (value.is_null() ? " IS " : " = "));
      append_value(value, false);
    }
    if (row_->rowid.known()) out().append(fmt::format("{}ROWID = '{}'", separator, to_string(row_->rowid)));
  }

  bool is_filled_later(const ColumnValue& value) {
    if (!lob_steps_ || !value.is_lob || (*plan_)[value].lob_type.empty()) return false;
    const LobValue& lob = value.lob();
    return lob.form == LobValue::Form::whole && lob.content->size() > 0 &&
           (row_->operation == RowOperation::insert || !lob.in_row);
  }

  void append_value(const ColumnValue& value, bool as_empty_lob) {
    column_ = value.column;
    const SqlColumn& column = (*plan_)[value];
    if (value.is_null()) {
      out().append("NULL");
    } else if (!value.is_lob) {
      append_sql_literal(out(), column.decoder, value.bytes(), scratch_);
    } else if (value.lob().form != LobValue::Form::whole) {
      // No such function exists: the statement must fail rather than store something else.
      warn_of_unavailable(*row_, value);
      out().append("UNAVAILABLE_LOB('");
      append_sql_escaped(out(), value.lob().reason);
      out().append("')");
    } else if (as_empty_lob || (value.lob().content->size() == 0 && !column.lob_type.empty())) {
      out().append(column.lob_type == "BLOB" ? "EMPTY_BLOB()" : "EMPTY_CLOB()");
    } else {
      append_quoted(column, [&] {
        read_lob_text(column.decoder, value.lob(), *value.lob().content, [&](std::string_view text) {
          append_sql_escaped(out(), text);
          flush_if_large();
        });
      });
    }
  }

  template <class AppendInside>
  void append_quoted(const SqlColumn& column, AppendInside append_inside) {
    const bool is_hex = column.decoder.kind() == ValueKind::binary;
    out().append(is_hex ? "HEXTORAW('" : "'");
    append_inside();
    out().append(is_hex ? "')" : "'");
  }

  // The row as the statement left it.
  Values identity_after() const {
    Values identity;
    std::ranges::set_union(row_->after, row_->before, std::back_inserter(identity), {}, &ColumnValue::column,
                           &ColumnValue::column);
    return identity;
  }

  void append_lob_steps() {
    Values in_row;
    for (const ColumnValue& value : row_->after) {
      if (is_filled_later(value) && value.lob().in_row) in_row.push_back(value);
    }
    if (!in_row.empty()) append_update(in_row, identity_after(), true);
    for (const ColumnValue& value : row_->after) {
      if (!value.is_lob) continue;
      const LobValue& lob = value.lob();
      if (lob.form == LobValue::Form::patches) {
        open_lob_block(value);
        for (const LobPatch& patch : lob.patches) append_patch(value, patch);
        out().append("END;\n");
      } else if (is_filled_later(value) && !lob.in_row) {
        open_lob_block(value);
        const std::uint64_t length = append_writes(value, *lob.content, 0);
        out().append(fmt::format(" dbms_lob.trim(loc, {});\nEND;\n", length));
      }
    }
  }

  void open_lob_block(const ColumnValue& value) {
    const SqlColumn& column = (*plan_)[value];
    out().append(fmt::format("DECLARE\n loc {};\n amount INTEGER;\nBEGIN\n select {} into loc from {}",
                             column.lob_type, column.name, plan_->name));
    append_where(identity_after());
    out().append(" for update;\n");
  }

  void append_patch(const ColumnValue& value, const LobPatch& patch) {
    if (patch.kind == LobPatch::Kind::write) {
      append_writes(value, *patch.content, patch.offset);
    } else if (patch.kind == LobPatch::Kind::trim) {
      out().append(fmt::format(" dbms_lob.trim(loc, {});\n", patch.amount));
    } else {
      out().append(
          fmt::format(" amount := {};\n dbms_lob.erase(loc, amount, {});\n", patch.amount, patch.offset + 1));
    }
  }

  // Returns the offset after the last.
  std::uint64_t append_writes(const ColumnValue& value, const LobContent& content, std::uint64_t offset) {
    column_ = value.column;
    const SqlColumn& column = (*plan_)[value];
    read_lob_text(column.decoder, value.lob(), content, [&](std::string_view text) {
      const std::uint64_t amount =
          column.decoder.kind() == ValueKind::binary ? text.size() / 2 : utf16_length(text);
      out().append(fmt::format(" dbms_lob.write(loc, {}, {}, ", amount, offset + 1));
      append_quoted(column, [&] { append_sql_escaped(out(), text); });
      out().append(");\n");
      offset += amount;
      flush_if_large();
    });
    return offset;
  }

  bool lob_steps_;
  TransactionInfo transaction_;
  bool introduced_ = false;
  const RowChange* row_ = nullptr;
  SqlPlan* plan_ = nullptr;
  std::uint16_t column_ = 0;  // Being decoded: an error names it.
  ByteBuffer scratch_;
};

}  // namespace

std::unique_ptr<ChangeSink> make_sql_renderer(const RenderOptions& options, RenderOutput output) {
  return std::make_unique<SqlRenderer>(options, std::move(output));
}

}  // namespace redomirror
