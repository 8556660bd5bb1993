#include "monitor/alerts/alert_book.h"

#include <gmock/gmock.h>

#include "base/scratch_directory.h"
#include "tests/support/fake_clock.h"

namespace redomirror::monitor {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class AlertBookTest : public testing::Test {
 protected:
  void restart() {
    book.emplace(real_disk(), folder / "alerts", clock, std::vector<std::string>{"mail", "webhook 1"}, 30s);
  }
  void SetUp() override { restart(); }
  void pass(int seconds, bool lagging) {
    for (; seconds > 0; --seconds, clock.advance(1s)) {
      book->observe(lagging ? std::vector<Alert>{{"mirror orders", "lag", "the lag is over 10m"}}
                            : std::vector<Alert>{});
    }
  }
  std::vector<std::string> deliver(const std::string& failing = "") {
    std::vector<std::string> sent;
    while (const auto letter = book->next_letter()) {
      if (letter->channel == failing) {
        book->failed(failing);
        continue;
      }
      sent.push_back(letter->channel + (letter->alert.all_clear ? ": clear" : ": raised"));
      book->delivered(letter->channel);
    }
    return sent;
  }

  ScratchDirectory folder;
  test::FakeClock clock;
  std::optional<AlertBook> book;
};

TEST_F(AlertBookTest, AnAlertIsSentOnceEvenAcrossARestartAndIsFollowedByAnAllClear) {
  pass(40, true);
  EXPECT_THAT(deliver(), ElementsAre("mail: raised", "webhook 1: raised"));
  restart();
  pass(5, false);
  pass(600, true);
  EXPECT_THAT(deliver(), IsEmpty());
  pass(40, false);
  EXPECT_THAT(deliver(), ElementsAre("mail: clear", "webhook 1: clear"));
}

TEST_F(AlertBookTest, NoAllClearIsSentWhileItsSubjectIsInDoubt) {
  pass(40, true);
  deliver();
  for (int second = 0; second < 600; ++second, clock.advance(1s)) book->observe({}, {"mirror orders"});
  pass(20, false);
  EXPECT_THAT(deliver(), IsEmpty());
  pass(20, false);
  EXPECT_THAT(deliver(), ElementsAre("mail: clear", "webhook 1: clear"));
}

TEST_F(AlertBookTest, ARemovedMirrorGetsNoAllClearAndOneOfItsNameBeginsAnew) {
  pass(40, true);
  deliver();
  book->keep_only({"mirror orders"});
  pass(40, true);
  book->keep_only({"mirror other"});
  restart();
  pass(40, false);
  EXPECT_THAT(deliver(), IsEmpty());
  pass(40, true);
  EXPECT_THAT(deliver(), ElementsAre("mail: raised", "webhook 1: raised"));
}

TEST_F(AlertBookTest, APassingConditionSendsNothing) {
  for (int round = 0; round < 5; ++round) {
    pass(20, true);
    pass(1, false);
  }
  EXPECT_THAT(deliver(), IsEmpty());
}

TEST_F(AlertBookTest, AFailingChannelKeepsItsLettersInOrderAndHoldsUpNoOther) {
  pass(40, true);
  pass(40, false);
  EXPECT_THAT(deliver("mail"), ElementsAre("webhook 1: raised", "webhook 1: clear"));
  EXPECT_THAT(deliver(), IsEmpty());
  restart();
  EXPECT_THAT(deliver(), ElementsAre("mail: raised", "mail: clear"));
}

}  // namespace
}  // namespace redomirror::monitor
