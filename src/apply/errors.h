// The failures of apply. Any other Error means: stop and show it.
#pragma once

#include <utility>

#include "base/error.h"

namespace redomirror {

enum class Recovery : std::uint8_t {
  stop,       // Until the operator acts.
  retry,      // A lock, a deadlock or a full disk: the same work may succeed later.
  reconnect,  // The connection is gone, and a commit under way may or may not have happened.
};

class TargetError : public Error {
 public:
  TargetError(Recovery recovery, std::string where, std::string problem, std::string remedy)
      : Error(std::move(where), std::move(problem), std::move(remedy)), recovery_(recovery) {}
  Recovery recovery() const { return recovery_; }

 private:
  Recovery recovery_;
};

// The target had to roll back in order to prepare a table. That is done now, so the same work can run at
// once.
class RestartTransaction : public TargetError {
 public:
  RestartTransaction(std::string where, std::string problem)
      : TargetError(Recovery::retry, std::move(where), std::move(problem),
                    "none is needed: it is applied again") {}
};

// Lanes could not write their rows. That is no fault yet: the same work is to run on one connection.
class LanesAbandoned : public RestartTransaction {
 public:
  using RestartTransaction::RestartTransaction;
};

// The target ran out of locks or memory, so a smaller transaction may succeed.
class TargetExhausted : public TargetError {
 public:
  TargetExhausted(std::string where, std::string problem, std::string remedy)
      : TargetError(Recovery::retry, std::move(where), std::move(problem), std::move(remedy)) {}
};

// The target does not stand where we left it, as after a restore or a failover. Only a new Applier, fed from
// the target's position, can go on.
class PositionChanged : public TargetError {
 public:
  explicit PositionChanged(std::string target)
      : TargetError(Recovery::reconnect, std::move(target), "its position changed behind our back",
                    "apply goes on from the target's position when it next starts; if that went back, check "
                    "the target's durability") {}
};

// Another thread has asked for the work to end. It is no fault.
class Interrupted : public Error {
 public:
  Interrupted() : Error("", "it was interrupted", "") {}
};

// A statement would have broken a unique key.
class DuplicateKey : public Error {
 public:
  using Error::Error;
};

// A change cannot be carried out whatever the target holds, so its table falls out of step.
class UnappliableChange : public Error {
 public:
  using Error::Error;
};

inline Recovery recovery_of(const std::exception& error) {
  const auto* target_error = dynamic_cast<const TargetError*>(&error);
  return target_error != nullptr ? target_error->recovery() : Recovery::stop;
}

}  // namespace redomirror
