// The least that a first load needs: an array fetch of each table, piped into binary COPY, in one
// transaction.
//
//   copy-loop SOURCE_URL DICTIONARY POSTGRES_URL SQL_BEFORE SQL_AFTER
//
// Prints the seconds from logging in to the commit.
#include <fmt/format.h>

#include <span>

#include "oracle/dictionary/catalog.h"
#include "source/column_reader.h"
#include "source/table_query.h"
#include "sql/postgres.h"
#include "targets/postgresql/postgres_column.h"

namespace redomirror {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t piece_bytes = std::size_t{64} << 10U;

void copy_table(source::Session& source, Scn scn, const MirrorTable& table, PostgresConnection& target) {
  const std::string name = table.source->qualified_name();
  std::vector<PostgresColumn> columns;
  std::vector<std::string> expressions;
  std::vector<std::size_t> widths;
  for (const auto& type : target
                              .query("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE "
                                     "attrelid = $1::regclass AND attnum > 0 ORDER BY attnum",
                                     {name})
                              .rows()) {
    const auto column = static_cast<std::uint16_t>(columns.size());
    columns.emplace_back(table, column, type[0].value_or(""));
    source::add_expressions(table.column(column), expressions);
    source::add_widths(table.column(column), true, widths);
  }
  target.begin_copy("COPY " + name + " FROM STDIN (FORMAT binary)");
  ByteBuffer out(as_bytes("PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0"sv));
  ByteBuffer value;
  const auto copy_row = [&](OdbcStatement& row) {
    store_big(out.extend(2), static_cast<std::uint16_t>(columns.size()));
    for (std::size_t at = 0; at < columns.size(); ++at) {
      value.clear();
      source::append_unhexed(value, row.array_text(at).value());
      columns[at].append(out, {value.data(), static_cast<std::uint32_t>(value.size())});
    }
    if (out.size() < piece_bytes) return;
    target.put_copy(out.text());
    out.clear();
  };
  source.stream(name,
                fmt::format(R"(SELECT {} FROM "{}"."{}" AS OF SCN {})", fmt::join(expressions, ", "),
                            table.source->owner, table.source->name, scn),
                copy_row, widths);
  out.append("\xFF\xFF"sv);
  target.put_copy(out.text());
  target.end_copy();
}

void copy_all(std::span<char*> arguments) {
  const auto catalog = Catalog::load(arguments[1], {});
  const auto values = std::make_shared<ValueContext>(catalog->database());
  const SteadyTime began = real_clock().steady();
  source::Session source(parse_oracle_url("", arguments[0]));
  PostgresConnection target(arguments[2]);
  target.begin(arguments[3]);
  const Scn scn = source.current_scn();
  for (const TablePtr& table : catalog->mirrored_tables())
    copy_table(source, scn, {table, values, {}}, target);
  target.execute(arguments[4]);
  target.execute("COMMIT");
  fmt::print("{}\n", std::chrono::duration<double>(real_clock().steady() - began).count());
}

}  // namespace
}  // namespace redomirror

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  redomirror::copy_all({argv + 1, 5});
}
