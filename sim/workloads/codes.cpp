#include <string>
#include <utility>
#include <vector>

#include "sim/workloads/makers.h"

namespace redomirror::sim {
namespace {

using ByteRange = std::pair<int, int>;

void add_codes(std::vector<std::string>& codes, const std::vector<ByteRange>& places) {
  std::vector<std::string> starts{""};
  for (const auto& [first, last] : places) {
    std::vector<std::string> longer;
    for (const std::string& start : starts) {
      for (int byte = first; byte <= last; ++byte) longer.push_back(start + static_cast<char>(byte));
    }
    starts = std::move(longer);
  }
  codes.insert(codes.end(), starts.begin(), starts.end());
}

// Each sequence of bytes that may be a character, shortest first, in two RAW columns. A dictionary that calls
// the second one text lets two readers compare a whole character set.
class Codes : public Workload {
 public:
  Codes(Database& database, const WorkloadOptions& options)
      : Workload(database, options.connections, options.statements),
        table_(database.create_table({"BENCH.CODES", {raw("CODE", 4), raw("TEXT", 8)}})) {
    constexpr ByteRange lead{0x81, 0xFE};
    constexpr ByteRange euc{0xA1, 0xFE};
    add_codes(codes_, {{0x80, 0xFF}});
    add_codes(codes_, {lead, {0x40, 0xFE}});
    add_codes(codes_, {{0x8F, 0x8F}, euc, euc});
    add_codes(codes_, {{0x8E, 0x8E}, {0xA1, 0xA7}, euc, euc});
  }

 private:
  static constexpr std::size_t rows_in_statement = 128;

  // The blanks end whatever the code leaves unfinished.
  void statement(Connection& connection) override {
    std::vector<Values> rows;
    while (rows.size() < rows_in_statement) {
      const std::string& code = codes_[next_++ % codes_.size()];
      rows.push_back({Value::bytes(code), Value::bytes(code + "    ")});
    }
    connection.transaction->insert_many(table_, rows);
  }

  const Table& table_;
  std::vector<std::string> codes_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_codes(Database& database, const WorkloadOptions& options) {
  return std::make_unique<Codes>(database, options);
}

}  // namespace redomirror::sim
