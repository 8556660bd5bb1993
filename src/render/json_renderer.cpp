#include "render/json_renderer.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "oracle/lobs/lob_text.h"
#include "oracle/values/digits.h"
#include "render/json_plan.h"

namespace redomirror {
namespace {

constexpr std::size_t longest_row_head = 320;  // Up to the table's name, with slack.

bool is_lob_in_form(const ColumnValue& value, LobValue::Form form) {
  return value.is_lob && value.lob().form == form;
}

std::string_view effect_on_rows(SchemaChange::Rows rows) {
  switch (rows) {
    case SchemaChange::Rows::untouched: break;
    case SchemaChange::Rows::moved: return "moved";
    case SchemaChange::Rows::emptied: return "emptied";
    case SchemaChange::Rows::segments_gone: return "partitions_emptied";
    case SchemaChange::Rows::reload_required: return "reload_required";
  }
  return {};
}

class JsonRenderer final : public TextRenderer<JsonPlan> {
 public:
  using TextRenderer::TextRenderer;

  bool begin(const TransactionInfo& transaction) override {
    std::array<char, longest_row_head> text;
    const Xid& xid = transaction.xid;
    char* end = fmt::format_to(text.data(), FMT_COMPILE("\",\"xid\":\"{}.{}.{}\",\"scn\":"), xid.undo_segment,
                               xid.slot, xid.sequence);
    before_scn_.assign({text.data(), end});
    end = write_literal(text.data(), ",\"commit_scn\":");
    end = transaction.commit_seen ? write_integer(end, transaction.position.scn) : write_literal(end, "null");
    if (!transaction.begin_seen || !transaction.commit_seen) end = write_literal(end, ",\"incomplete\":true");
    // Finding the zone's offset is slow, and many commits share a second.
    if (std::exchange(commit_time_, transaction.commit_time) != transaction.commit_time)
      commit_time_text_ = commit_time_ == WallTime() ? "null" : '"' + iso_time(commit_time_) + '"';
    scratch_.clear();
    scratch_.append(std::string_view(text.data(), end));
    scratch_.append(",\"commit_time\":");
    scratch_.append(commit_time_text_);
    scratch_.append(",\"user\":");
    transaction.user().empty() ? scratch_.append("null") : append_json_string(scratch_, transaction.user());
    scratch_.append(",\"obj\":");
    after_scn_.assign(scratch_.text());
    return true;
  }

  void change_schema(const SchemaChange& change) override {
    forget_plan(change.before);
    const std::string_view rows = effect_on_rows(change.rows);
    if (change.text.empty() && rows.empty()) return;
    char* at = write_literal(out().prepare_text(longest_row_head + after_scn_.size()), R"({"op":"ddl)");
    out().commit(write_position(at, change.scn, change.object));
    append_member("owner", change.owner);
    append_member("table", change.name);
    append_member("kind", change.object_kind);
    append_member("sql", change.text);
    if (!rows.empty()) append_member("rows", rows);
    out().append("}\n");
  }

  void change_rows(std::span<const RowChange> rows) override {
    constexpr std::size_t rows_at_once = 32;
    std::array<JsonPlan*, rows_at_once> plans;
    while (!rows.empty()) {
      const std::span<const RowChange> some = rows.first(std::min(rows.size(), rows_at_once));
      const bool differ = find_plans(some, plans);
      for (std::size_t at = 0; at < some.size(); ++at) {
        if (differ && at + 1 < some.size()) plans[at + 1]->prefetch();
        try {
          append_row(*plans[at], some[at]);
        } catch (const ValueError& error) {
          throw in_column(error, some[at], column_);
        }
        flush_if_large();
      }
      rows = rows.subspan(some.size());
    }
  }

 private:
  // For all rows at once, so that the misses of the processor's cache overlap. True if there are several
  // plans.
  bool find_plans(std::span<const RowChange> rows, std::span<JsonPlan*> plans) {
    bool differ = false;
    for (std::size_t at = 0; at < rows.size(); ++at) {
      if (at > 0 && rows[at].table == rows[at - 1].table) {
        plans[at] = plans[at - 1];
        continue;
      }
      differ = at > 0;
      plans[at] = &plan_of(*rows[at].table);
    }
    for (std::size_t at = 0; differ && at < rows.size(); ++at) __builtin_prefetch(plans[at]);
    return differ;
  }

  static char* write_integer(char* at, std::uint64_t value) {
    return fmt::format_to(at, FMT_COMPILE("{}"), value);
  }

  char* write_position(char* at, Scn scn, std::uint32_t object) const {
    return write_integer(after_scn_.write(write_integer(before_scn_.write(at), scn)), object);
  }

  void append_member(std::string_view key, std::string_view text) {
    out().append(fmt::format(",\"{}\":", key));
    append_json_string(out(), text);
  }

  void append_row(JsonPlan& plan, const RowChange& row) {
    constexpr std::array<std::string_view, 3> openings{R"({"op":"insert)", R"({"op":"update)",
                                                       R"({"op":"delete)"};
    char* at = out().prepare_text(longest_row_head + after_scn_.size() + plan.names_size());
    at = write_literal(at, {openings[static_cast<std::size_t>(row.operation)].data(), openings[0].size()});
    at = write_position(at, row.scn, row.object);
    if (row.rowid.known()) {
      at = write_literal(at, R"(,"rowid":")");
      write_text(row.rowid, at);
      at = write_literal(at + RowId::text_size, "\"");
    } else {
      at = write_literal(at, R"(,"rowid":null)");
    }
    out().commit(plan.write_names(at));
    plan.cover(row.before);
    plan.cover(row.after);
    const bool has_before = row.operation != RowOperation::insert;
    const bool has_after = row.operation != RowOperation::erase;
    std::size_t stored_size = 0;
    bool has_lob = false;
    for (const RowImage image : {row.before, row.after}) {
      for (const ColumnValue& value : image) {
        stored_size += value.size;
        has_lob |= value.is_lob;
      }
    }
    if (has_lob || (has_before && row.before.empty()) || (has_after && row.after.empty())) {
      return append_images_with_lobs(plan, row);
    }
    at = out().prepare_text(longest_row_head + max_escaped_size(stored_size) +
                            (row.before.size() + row.after.size()) * plan.room_a_column());
    at = has_before ? write_literal(at, R"(,"before":)") : write_literal(at, R"(,"after":)");
    char* const opening = at;
    at = write_members(at, plan, has_before ? row.before : row.after);
    if (has_before && has_after) {
      char* const second_opening = write_literal(at, R"(},"after":)");
      at = write_members_after(second_opening, plan, row);
      *second_opening = '{';
    }
    *opening = '{';  // In place of the first comma.
    out().commit(write_literal(at, "}}\n"));
  }

  // Notes where each begins, and where the last ends.
  [[gnu::flatten]] char* write_members(char* at, const JsonPlan& plan, RowImage image) {
    if (member_starts_.size() <= image.size()) member_starts_.resize(image.size() + 1);
    const JsonColumn* const columns = plan.columns();
    const std::uint8_t* const keys = plan.text();
    const char** start = member_starts_.data();
    for (const ColumnValue& value : image) {
      *start++ = at;
      at = write_member(at, keys, columns[value.column], value);
    }
    *start = at;
    return at;
  }

  // Runs of values that the update left alone are copied from the text of its old image.
  char* write_members_after(char* at, const JsonPlan& plan, const RowChange& row) {
    const std::size_t shared = std::min(row.before.size(), row.after.size());
    const auto unchanged = [&](std::size_t index) {
      const ColumnValue& old_value = row.before[index];
      const ColumnValue& new_value = row.after[index];
      return old_value.data == new_value.data && old_value.size == new_value.size &&
             old_value.column == new_value.column;
    };
    for (std::size_t index = 0; index < row.after.size(); ++index) {
      const std::size_t first = index;
      while (index < shared && unchanged(index)) ++index;
      if (index > first) at = std::copy(member_starts_[first], member_starts_[index], at);
      if (index < row.after.size())
        at = write_member(at, plan.text(), plan.columns()[row.after[index].column], row.after[index]);
    }
    return at;
  }

  void append_images_with_lobs(const JsonPlan& plan, const RowChange& row) {
    if (row.operation != RowOperation::insert) {
      out().append(",\"before\":");
      append_image_with_lobs(plan, row.before);
    }
    if (row.operation != RowOperation::erase) {
      out().append(",\"after\":");
      append_image_with_lobs(plan, row.after);
      append_lobs_not_whole(plan, row);
    }
    out().append("}\n");
  }

  [[gnu::always_inline]] char* write_member(char* at, const std::uint8_t* keys, const JsonColumn& column,
                                            const ColumnValue& value) {
    at = JsonPlan::write_key(at, keys, column);
    if (value.size == 0) return write_literal(at - 1, "null");
    column_ = value.column;
    return write_literal(write_json_value(at, column.decoder, value.bytes(), scratch_), "\"");
  }

  void append_image_with_lobs(const JsonPlan& plan, RowImage image) {
    char separator = '{';
    for (const ColumnValue& value : image) {
      if (value.is_lob && value.lob().form != LobValue::Form::whole) continue;
      const JsonColumn& column = plan.columns()[value.column];
      char* const start = out().prepare_text(max_escaped_size(value.size) + plan.room_a_column());
      out().commit(value.is_lob ? JsonPlan::write_key(start, plan.text(), column)
                                : write_member(start, plan.text(), column, value));
      *start = std::exchange(separator, ',');
      if (value.is_lob) append_lob_and_quote(column, value, *value.lob().content);
    }
    out().append(separator == '{' ? "{}" : "}");
  }

  void append_lob_and_quote(const JsonColumn& column, const ColumnValue& value, const LobContent& content) {
    column_ = value.column;
    if (column.decoder.kind() == ValueKind::binary) {
      content.read([&](Bytes piece) {
        out().commit(write_hex(out().prepare_text(2 * piece.size()), piece));
        flush_if_large();
      });
    } else {
      read_lob_text(column.decoder, value.lob(), content, [&](std::string_view text) {
        append_json_escaped(out(), text);
        flush_if_large();
      });
    }
    out().append("\"");
  }

  void append_lobs_not_whole(const JsonPlan& plan, const RowChange& row) {
    append_lobs_in_form(row, LobValue::Form::patches, "lob_patches", [&](const ColumnValue& value) {
      append_patches(plan.columns()[value.column], value);
    });
    append_lobs_in_form(row, LobValue::Form::unavailable, "unavailable", [&](const ColumnValue& value) {
      warn_of_unavailable(row, value);
      append_json_string(out(), value.lob().reason);
    });
  }

  template <class AppendValue>
  void append_lobs_in_form(const RowChange& row, LobValue::Form form, std::string_view key,
                           AppendValue append_value) {
    bool any = false;
    for (const ColumnValue& value : row.after) {
      if (!is_lob_in_form(value, form)) continue;
      out().append(std::exchange(any, true) ? "," : fmt::format(",\"{}\":{{", key));
      out().append(json_quoted(row.table->columns[value.column].name) + ":");
      append_value(value);
    }
    if (any) out().append("}");
  }

  void append_patches(const JsonColumn& column, const ColumnValue& value) {
    std::string_view separator;
    out().append("[");
    for (const LobPatch& patch : value.lob().patches) {
      out().append(std::exchange(separator, ","));
      if (patch.kind == LobPatch::Kind::trim) {
        out().append(fmt::format(R"({{"op":"trim","length":{})", patch.amount));
      } else if (patch.kind == LobPatch::Kind::erase) {
        out().append(fmt::format(R"({{"op":"erase","offset":{},"amount":{})", patch.offset, patch.amount));
      } else {
        out().append(fmt::format(R"({{"op":"write","offset":{},"data":")", patch.offset));
        append_lob_and_quote(column, value, *patch.content);
      }
      out().append("}");
    }
    out().append("]");
  }

  JsonFragment before_scn_;
  JsonFragment after_scn_;
  WallTime commit_time_{};
  std::string commit_time_text_ = "null";
  ByteBuffer scratch_;
  std::vector<const char*> member_starts_;
  std::uint16_t column_ = 0;  // Being decoded: an error names it.
};

}  // namespace

std::unique_ptr<ChangeSink> make_json_renderer(const RenderOptions& options, RenderOutput output) {
  return std::make_unique<JsonRenderer>(options, std::move(output));
}

}  // namespace redomirror
