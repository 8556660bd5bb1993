#include "tests/kafka/consumers.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <ctime>
#include <set>
#include <sstream>

#include "apply/applier.h"
#include "cli/log_pipeline.h"
#include "sim/model/compare.h"
#include "targets/target_factory.h"
#include "tests/support/paths.h"

namespace redomirror::test {
namespace {

using Json = nlohmann::json;

bool is_float(const sim::Column& column) {
  return column.type == sim::Type::binary_float || column.type == sim::Type::binary_double;
}
bool is_time(const sim::Column& column) {
  return column.type == sim::Type::date || column.type == sim::Type::timestamp;
}
bool is_bytes(const sim::Column& column) {
  return column.type == sim::Type::raw || column.type == sim::Type::long_raw ||
         column.type == sim::Type::blob;
}

std::string float_text(const sim::Column& column, const std::string& text) {
  return column.type == sim::Type::binary_float ? fmt::to_string(std::strtof(text.c_str(), nullptr))
                                                : fmt::to_string(std::strtod(text.c_str(), nullptr));
}

std::string count_from_1970(const sim::Column& column, const std::string& text) {
  std::tm time{};
  const std::string fraction = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time);
  const int digits = column.type == sim::Type::date ? 3 : std::max(3, (column.scale.value_or(6) + 2) / 3 * 3);
  return std::to_string(timegm(&time)) +
         (fraction.empty() ? std::string(digits, '0') : fraction.substr(1, digits));
}

// The model's value as docs/kafka.md says that it is sent.
std::string as_sent(const sim::Column& column, const std::string& text) {
  if (is_float(column)) return float_text(column, text);
  if (is_time(column)) return count_from_1970(column, text);
  if (!is_bytes(column)) return text;
  const std::vector<std::uint8_t> bytes = from_hex(text);
  std::vector<std::uint8_t> encoded(bytes.size() / 3 * 4 + 5);
  return {encoded.begin(), encoded.begin() + EVP_EncodeBlock(encoded.data(), bytes.data(), bytes.size())};
}

std::vector<sim::TextRow> expected_rows(const sim::Database& source, const sim::Table& table) {
  const std::vector<const sim::Column*> columns = table.user_columns();
  std::vector<sim::TextRow> rows = source.rows(table);
  for (sim::TextRow& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      if (row[at]) row[at] = as_sent(*columns[at], *row[at]);
    }
  }
  std::ranges::sort(rows);
  return rows;
}

// A consumer knows the table's present columns, and takes a missing one for NULL.
sim::TextRow row_of(const sim::Table& table, const Json& image) {
  sim::TextRow row;
  for (const sim::Column* column : table.user_columns()) {
    const Json value = image.value(column->name, Json());
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    row.push_back(value.is_null() ? sim::Text() : is_float(*column) ? float_text(*column, text) : text);
  }
  return row;
}

const Json& envelope_of(const KafkaMessage& message) {
  return message.value.contains("payload") ? message.value["payload"] : message.value;
}

std::vector<sim::TextRow> sorted_rows(const sim::Table& table, const std::vector<std::string>& images) {
  std::vector<sim::TextRow> rows;
  rows.reserve(images.size());
  for (const std::string& image : images) rows.push_back(row_of(table, Json::parse(image)));
  std::ranges::sort(rows);
  return rows;
}

std::vector<sim::TextRow> sum_of_changes(const sim::Table& table, const std::vector<KafkaMessage>& messages,
                                         std::vector<std::string>& found) {
  std::multiset<sim::TextRow> rows;
  for (const KafkaMessage& message : messages) {
    if (message.value.is_null()) continue;
    const Json& envelope = envelope_of(message);
    if (!envelope["before"].is_null() && !rows.extract(row_of(table, envelope["before"])))
      found.push_back("it takes back a row that is not there: " + message.value_text.substr(0, 1500));
    if (!envelope["after"].is_null()) rows.insert(row_of(table, envelope["after"]));
  }
  return {rows.begin(), rows.end()};
}

std::map<std::string, const sim::Table*> tables_by_topic(const KafkaCluster& cluster, sim::Database& source) {
  std::map<std::string, const sim::Table*> tables;
  for (const auto& [object, table] : source.catalog().tables()) {
    if (!table.in_recycle_bin()) tables[cluster.topic(table.qualified_name())] = &table;
  }
  return tables;
}

std::string flink_type(const sim::Column& column) {
  if (is_time(column)) return "BIGINT";
  if (is_bytes(column)) return "BYTES";
  if (is_float(column)) return column.type == sim::Type::binary_float ? "FLOAT" : "DOUBLE";
  if (column.type == sim::Type::boolean) return "BOOLEAN";
  if (column.type != sim::Type::number || !column.precision) return "STRING";
  return column.scale > 0 ? fmt::format("DECIMAL({}, {})", *column.precision, *column.scale) : "BIGINT";
}

}  // namespace

std::vector<std::string> last_images(const std::vector<KafkaMessage>& messages) {
  std::map<std::string, std::string> by_key;
  for (const KafkaMessage& message : messages) {
    by_key.erase(message.key_text);
    if (!message.value.is_null() && !envelope_of(message)["after"].is_null())
      by_key[message.key_text] = envelope_of(message)["after"].dump();
  }
  std::vector<std::string> images;
  images.reserve(by_key.size());
  for (const auto& [key, image] : by_key) images.push_back(image);
  return images;
}

std::vector<std::string> consumer_differences(const KafkaCluster& cluster, sim::Database& source) {
  std::vector<std::string> found;
  const auto tables = tables_by_topic(cluster, source);
  for (const auto& [topic, table] : tables) {
    const std::vector<KafkaMessage> messages = cluster.consume(topic);
    const std::vector<sim::TextRow> expected = expected_rows(source, *table);
    sim::compare_rows(found, topic + ", by key", expected, sorted_rows(*table, last_images(messages)));
    sim::compare_rows(found, topic + ", summed", expected, sum_of_changes(*table, messages, found));
  }
  for (const std::string& topic : cluster.topics()) {
    const bool is_of_a_table = std::ranges::count(topic, '.') == 2;
    if (is_of_a_table && !tables.contains(topic) && !last_images(cluster.consume(topic)).empty())
      found.push_back(topic + " has rows, and its table is gone");
  }
  return found;
}

// conda-forge lacks Flink's connector for Kafka, so the format reads the messages from files.
std::vector<std::string> flink_differences(const KafkaCluster& cluster, sim::Database& source) {
  const ScratchDirectory folder;
  const auto tables = tables_by_topic(cluster, source);
  std::vector<std::string> command{"java",
                                   "-Xmx1g",
                                   "-XX:TieredStopAtLevel=1",
                                   "-XX:+UseSerialGC",
                                   "-Djava.io.tmpdir=" + folder.path().string(),
                                   "--add-opens=java.base/java.util=ALL-UNNAMED",
                                   "--add-opens=java.base/java.lang=ALL-UNNAMED",
                                   "-cp",
                                   from_environment("REDOMIRROR_FLINK_JARS") + "/*",
                                   source_directory() / "tests/kafka/FlinkRows.java"};
  for (const auto& [topic, table] : tables) {
    std::string lines;
    for (const KafkaMessage& message : cluster.consume(topic)) {
      if (!message.value.is_null()) lines += message.value_text + "\n";
    }
    write_text(folder / topic, lines);
    std::vector<std::string> columns;
    for (const sim::Column* column : table->user_columns())
      columns.push_back(fmt::format("`{}` {}", column->name, flink_type(*column)));
    command.insert(command.end(), {folder / topic, fmt::to_string(fmt::join(columns, ", ")),
                                   lines.starts_with(R"({"schema")") ? "true" : "false"});
  }
  const ProcessResult result = run_process(command);
  if (result.status != 0) return {"Flink failed: " + result.err};
  std::vector<std::string> found;
  for (const auto& [topic, table] : tables) {
    std::vector<std::string> images;
    std::istringstream lines(read_text(folder / (topic + ".rows")));
    for (std::string line; std::getline(lines, line);) images.push_back(line);
    sim::compare_rows(found, topic + ", in Flink", expected_rows(source, *table),
                      sorted_rows(*table, images));
  }
  return found;
}

std::string KafkaStory::replay(const std::string& settings, const ApplyOptions& options) {
  return replay_into(cluster.url(settings), options);
}

std::string KafkaStory::replay_into(const std::string& url, const ApplyOptions& options) {
  source.switch_log();
  try {
    const auto target = wrap(make_target(url));
    Applier applier(*target, options);
    auto catalog = Catalog::load(source.dictionary_file(), filter);
    const PipelineOptions pipeline{{source.archive_dir()}, applier.resume_point(catalog->database())};
    run_pipeline(std::move(catalog), pipeline, applier);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::vector<std::string> KafkaStory::differences_after_replay(const std::string& settings,
                                                              const ApplyOptions& options) {
  const std::string failure = replay(settings, options);
  return failure.empty() ? consumer_differences(cluster, source) : std::vector{failure};
}

sim::Table& KafkaStory::keyed_table(sim::Logging logging) {
  return source.create_table(
      sim::TableSpec("APP.T", {sim::number("ID", 9).primary_key(), sim::varchar2("NOTE", 50)}).log(logging));
}

std::vector<sim::RowRef> KafkaStory::fill(const sim::Table& table, int first, int last) {
  auto transaction = source.begin();
  std::vector<sim::RowRef> rows;
  for (int id = first; id <= last; ++id)
    rows.push_back(transaction.insert(table, {id, fmt::format("row {}", id)}));
  transaction.commit();
  return rows;
}

sim::RowRef KafkaStory::commit_insert(const sim::Table& table, const sim::Values& values) {
  auto transaction = source.begin();
  const sim::RowRef row = transaction.insert(table, values);
  transaction.commit();
  return row;
}

void KafkaStory::commit_update(sim::RowRef row, const sim::Assignments& values) {
  auto transaction = source.begin();
  transaction.update(row, values);
  transaction.commit();
}

}  // namespace redomirror::test
