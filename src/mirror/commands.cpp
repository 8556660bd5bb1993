// The engine's queue of commands, and what each of them does.
#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"
#include "mirror/session.h"

namespace redomirror::mirror {
namespace {

// A transaction gets this long to end before a command rolls it back.
constexpr Duration transaction_patience = std::chrono::seconds(3);
constexpr Duration command_patience = std::chrono::seconds(10);
constexpr Duration drain_patience = std::chrono::seconds(15);  // With a target that keeps failing.

bool ends_work(const Command& command) {
  return !std::holds_alternative<Drain>(command) && !std::holds_alternative<EndDrain>(command) &&
         !std::holds_alternative<AtLevel>(command);
}

Error stopping_error(const std::string& mirror) {
  return {"mirror " + mirror, "it is being stopped or replaced", "try again"};
}

}  // namespace

std::string Engine::ask(Command command, const std::function<void()>& check) {
  const bool is_urgent = ends_work(command);
  const auto request = std::make_shared<Request>(Request{std::move(command)});
  std::future<std::string> answer = request->answer.get_future();
  {
    const std::lock_guard lock(mutex_);
    if (finished_) throw stopping_error(name_);
    requests_.push_back(request);
    if (is_urgent) ++halts_;
    if (std::holds_alternative<AtLevel>(request->command)) ++waiting_for_level_;
  }
  parts_.wake();
  const SteadyTime asked = parts_.clock.steady();
  for (parts_.await(answer); answer.wait_for(Duration()) != std::future_status::ready; parts_.await(answer)) {
    const Duration waited = is_urgent ? parts_.clock.steady() - asked : Duration();
    if (waited > transaction_patience) interrupt();
    if (waited > command_patience && std::holds_alternative<Pause>(request->command))
      return "it does not answer, and will pause as soon as it does";
    try {
      check();
      if (waited > command_patience)
        throw Error("mirror " + name_, "it does not answer, so nothing was done", "see `redomirror status`");
    } catch (const std::exception&) {
      if (withdraw(request)) throw;  // Otherwise the engine is at it, and may be using the caller's things.
    }
  }
  return answer.get();
}

bool Engine::withdraw(const RequestPtr& request) {
  const std::lock_guard lock(mutex_);
  if (std::erase(requests_, request) == 0) return false;
  if (ends_work(request->command)) --halts_;
  if (std::holds_alternative<AtLevel>(request->command)) --waiting_for_level_;
  return true;
}

// The oldest that does, or does not, wait for a level.
Engine::RequestPtr Engine::take_request(bool at_level) {
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find_if(requests_, [&](const RequestPtr& request) {
      return std::holds_alternative<AtLevel>(request->command) == at_level;
    });
    if (found == requests_.end()) return nullptr;
    RequestPtr request = *found;
    lock.unlock();
    if (withdraw(request)) return request;
  }
}

template <class Work>
void Engine::answer(Request& request, const Work& work) {
  try {
    request.answer.set_value(work());
  } catch (const std::exception&) {
    request.answer.set_exception(std::current_exception());
  }
}

void Engine::obey_commands() {
  while (const RequestPtr request = take_request(false)) {
    if (const auto* drain = std::get_if<Drain>(&request->command);
        drain != nullptr && !has_taken_over(state())) {
      draining_ = *drain;
      drains_.push_back(request);
      // One that is applying is not restarted, since that could roll back a long transaction.
      if (!session_) restart();
      const std::lock_guard lock(mutex_);
      view_.delay = delay();
      if (view_.state == State::idle || view_.state == State::delaying) view_.state = State::applying;
      continue;
    }
    answer(*request, [&] {
      if (has_taken_over(state()) && !std::holds_alternative<EndDrain>(request->command)) {
        throw Error("mirror " + name_, "it was promoted, and its target is no longer ours to change",
                    "see docs/failover.md for the way back");
      }
      if (!has_read_folder_) read_folder();
      return std::visit(
          [this](const auto& command) -> std::string {
            if constexpr (requires { obey(command); }) return obey(command);
            return {};
          },
          request->command);
    });
  }
  if (waiting_for_level_ == 0 || state() != State::stopped) return;
  tries_again_ = true;
  // A try that is under way may have gathered the fault already, and so does not count.
  if (!session_) has_tried_for_level_ = true;
}

void Engine::at_level(Scn scn) {
  session_->loader->at_level(scn);
  while (waiting_for_level_ > 0) {
    // If this fails, the request stays for the next try, which serves it in front of the fault.
    session_->applier->flush();
    const RequestPtr request = take_request(true);
    if (!request) return;
    has_tried_for_level_ = false;
    Applier& applier = *session_->applier;
    std::exception_ptr apply_failure;
    answer(*request, [&] {
      try {
        std::get<AtLevel>(request->command).work({scn, applier});
      } catch (const std::exception&) {
        if (applier.has_failed()) apply_failure = std::current_exception();
        throw;
      }
      return std::string();
    });
    if (apply_failure) std::rethrow_exception(apply_failure);
  }
}

// Those that wait for the mirror to get somewhere, once it has or never will.
void Engine::answer_waiting_commands() {
  const State now = state();
  const bool is_stopped = now == State::stopped && !tries_again_;
  const bool is_drained = now == State::idle || now == State::delaying || is_stopped ||
                          (now == State::retrying && parts_.clock.steady() - sound_at_ > drain_patience) ||
                          (!drains_.empty() && summary().load.stage == LoadProgress::Stage::reading_baseline);
  if (is_drained) {
    for (const RequestPtr& drain : std::exchange(drains_, {})) drain->answer.set_value("");
  }
  // One that came during this step gets its own try in the next.
  const bool has_tried = is_stopped && std::exchange(has_tried_for_level_, false);
  if (waiting_for_level_ == 0 || !(has_tried || now == State::paused || has_taken_over(now))) return;
  while (const RequestPtr request = take_request(true)) {
    answer(*request, [&]() -> std::string {
      if (now == State::paused)
        throw Error("mirror " + name_, "it is paused", "continue it with `redomirror resume`");
      throw Error("mirror " + name_, "it has stopped at a point where the target equals no SCN of the source",
                  "get it going first: see `redomirror status`");
    });
  }
}

void Engine::finish() {
  close_session(true);
  std::unique_lock lock(mutex_);
  finished_ = true;
  lock.unlock();
  for (const bool at_level : {false, true}) {
    while (const RequestPtr request = take_request(at_level)) drains_.push_back(request);
  }
  for (const RequestPtr& request : std::exchange(drains_, {}))
    answer(*request, [&]() -> std::string { throw stopping_error(name_); });
}

void Engine::change_orders(const std::function<void(Orders&)>& change) {
  Orders orders = orders_;
  change(orders);
  save_orders(parts_.disk, parts_.folder, orders);
  orders_ = std::move(orders);
  restart();
}

std::string Engine::obey(const Pause& /*pause*/) {
  change_orders([](Orders& orders) { orders.paused = true; });
  if (progress_.is_uneven())
    return "only some of its connections have committed the last group, so it will finish that and then "
           "pause";
  return fmt::format("paused at SCN {}; its journal goes on filling", view().applied().complete.scn);
}

std::string Engine::obey(const Resume& /*resume*/) {
  change_orders([](Orders& orders) { orders.paused = false; });
  return "resumed; `redomirror status` shows how it fares";
}

std::string Engine::obey(const Skip& skip) {
  const std::string place = "mirror " + name_;
  std::optional<Xid> xid = skip.xid;
  if (!xid) {
    const std::optional<StoppedTransaction> stopped = session_ ? std::nullopt : view().transaction_at_fault();
    if (!stopped) {
      throw Error(place, "it has not stopped on a transaction, so there is nothing to skip",
                  "see `redomirror status`; to skip a transaction that it has yet to apply, give --xid");
    }
    if (const std::optional<Scn> scn = stopped->ddl_scn) {
      change_orders([&](Orders& orders) { orders.ddl_replacements[*scn] = skip.replacement.value_or(""); });
      return fmt::format("the DDL at SCN {} will be {}", *scn, skip.replacement ? "replaced" : "skipped");
    }
    if (skip.replacement)
      throw Error(place, "it has not stopped on a DDL", "leave --replace-with out to skip the transaction");
    xid = stopped->xid;
  }
  change_orders([&](Orders& orders) { orders.skipped_transactions.push_back(*xid); });
  return fmt::format("transaction {} will be skipped", to_string(*xid));
}

std::string Engine::obey(const WithdrawReplacement& withdrawal) {
  if (!orders_.ddl_replacements.contains(withdrawal.scn)) {
    throw UsageError("mirror " + name_, fmt::format("it has no order for a DDL at SCN {}", withdrawal.scn),
                     "`redomirror api ddl.replacements` lists them");
  }
  change_orders([&](Orders& orders) { orders.ddl_replacements.erase(withdrawal.scn); });
  return fmt::format("the order for the DDL at SCN {} is withdrawn; SQL that has already run is not undone",
                     withdrawal.scn);
}

// The order is an entry in the ledger, so it holds wherever the target goes.
std::string Engine::obey(const Reload& reload) {
  close_session(true);  // What it has gathered may hold the very fault that the reload is to mend.
  try {
    open_session();
    if (!session_->applier->position()) {
      throw Error("mirror " + name_, "it has not begun yet, so it has nothing to load again",
                  "see `redomirror status`");
    }
    session_->applier->transact([&](TableSet& tables, AppliedPosition&) {
      for (const TablePtr& table : reload.tables)
        tables.order_load(*table, "it has only some of its rows so far");
    });
  } catch (const std::exception&) {
    close_session(false);
    throw;
  }
  progress_.update([&](ApplyStatistics& statistics) {
    statistics.table_at_fault.reset();
    for (const TablePtr& table : reload.tables) statistics.tables[table->qualified_name()].conflicts = 0;
  });
  restart();
  return {};
}

std::string Engine::obey(const Reconfigure& /*reconfigure*/) {
  read_settings();
  restart();
  return {};
}

std::string Engine::obey(const Promote& promote) {
  close_session(true);
  save_promotion(parts_.disk, parts_.folder, promote.record());
  read_folder();
  return {};
}

std::string Engine::obey(const EndDrain& /*end*/) {
  draining_.reset();
  has_promotion(parts_.disk, parts_.folder) ? read_folder() : restart();
  return {};
}

}  // namespace redomirror::mirror
