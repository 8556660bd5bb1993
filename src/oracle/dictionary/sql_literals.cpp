#include "oracle/dictionary/sql_literals.h"

#include "base/confidential.h"
#include "oracle/dictionary/sql_tokens.h"

namespace redomirror::dictionary {

std::string mark_literals(std::string_view sql) {
  std::string marked;
  std::size_t copied = 0;
  bool in_size = false;
  for (SqlTokens tokens(sql);; tokens.take()) {
    const SqlToken& token = tokens.peek();
    const std::string_view gap = sql.substr(copied, token.begin - copied);
    marked +=
        gap.find_first_not_of(" \t\r\n") == std::string_view::npos ? std::string(gap) : confidential(gap);
    if (tokens.at_end()) return marked;
    const std::string_view text = sql.substr(token.begin, token.end - token.begin);
    const bool is_number = token.kind == SqlToken::Kind::word && text.front() >= '0' && text.front() <= '9';
    const bool is_value = token.kind == SqlToken::Kind::string || (is_number && !in_size);
    marked += is_value ? confidential(text) : std::string(text);
    copied = token.end;
    if (tokens.at(")")) in_size = false;
    if (tokens.at("(", 1)) {
      in_size = tokens.at_any({"NUMBER", "NUMERIC", "DECIMAL", "FLOAT", "CHAR", "NCHAR", "VARCHAR",
                               "VARCHAR2", "NVARCHAR2", "RAW", "UROWID", "TIMESTAMP", "VECTOR"});
    }
  }
}

std::string hide_literals(std::string_view sql) { return hide_confidential(mark_literals(sql)); }

}  // namespace redomirror::dictionary
