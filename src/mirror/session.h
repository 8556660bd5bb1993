// The parts of the engine that only its own source files need.
#pragma once

#include "mirror/engine.h"

namespace redomirror::mirror {

struct Engine::Request {
  Command command;
  std::promise<std::string> answer{};
};

// One connection to the target, and all that depends on where the target stood when it was made.
struct Engine::Session {
  std::unique_ptr<Target> target;
  std::unique_ptr<Applier> applier{};  // Set under the engine's mutex.
  std::optional<Loader> loader{};
  std::optional<Barrier> barrier{};
  std::optional<Stream> stream{};  // Once the journal has begun.
  SteadyTime check_at{};
};

}  // namespace redomirror::mirror
