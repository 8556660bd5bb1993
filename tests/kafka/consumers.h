// What consumers make of the topics, compared with the simulator's rows.
#pragma once

#include <gmock/gmock.h>

#include "apply/options.h"
#include "apply/target.h"
#include "oracle/dictionary/catalog.h"
#include "sim/database.h"
#include "tests/kafka/cluster.h"
#include "tests/support/process.h"

namespace redomirror::test {

// A line for each difference. One consumer keeps the last message of each key. The other adds each `after`
// and takes back each `before`, which must be there. The topics of tables that are gone must be left without
// rows.
std::vector<std::string> consumer_differences(const KafkaCluster& cluster, sim::Database& source);
// The second consumer is Flink itself. It needs scripts/test-kafka.
std::vector<std::string> flink_differences(const KafkaCluster& cluster, sim::Database& source);
// Of a table without faults: its rows as a keyed consumer has them, each as JSON.
std::vector<std::string> last_images(const std::vector<KafkaMessage>& messages);

// A source whose archives are replayed into a cluster.
class KafkaStory : public testing::Test {
 protected:
  explicit KafkaStory(KafkaCluster::Kind kind = KafkaCluster::Kind::any) : cluster(kind) {}

  // Returns what stopped it.
  std::string replay(const std::string& settings = "", const ApplyOptions& options = {});
  std::string replay_into(const std::string& url, const ApplyOptions& options = {});
  std::vector<std::string> differences_after_replay(const std::string& settings = "",
                                                    const ApplyOptions& options = {});
  std::vector<KafkaMessage> consume(const std::string& name = "APP.T") {
    return cluster.consume(cluster.topic(name));
  }

  sim::Table& keyed_table(sim::Logging logging = sim::Logging::all);  // APP.T, with ID and NOTE.
  std::vector<sim::RowRef> fill(const sim::Table& table, int first, int last);
  sim::RowRef commit_insert(const sim::Table& table, const sim::Values& values);
  void commit_update(sim::RowRef row, const sim::Assignments& values);

  KafkaCluster cluster;
  FilterRules filter;                                                                      // Of each replay.
  std::function<std::unique_ptr<Target>(std::unique_ptr<Target>)> wrap = std::identity();  // Its target.
  ScratchDirectory folder;
  sim::Database source{folder.path(), {.exports_dictionary = true}};
};

}  // namespace redomirror::test
