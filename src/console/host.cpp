#include "console/host.h"

#include <fmt/format.h>

#include "console/certificate.h"
#include "console/invitations.h"

namespace redomirror::console {
namespace {

void announce_console(const link::Address& listen, bool secure, bool has_users) {
  log_info(fmt::format("the console is at {}://{}/", secure ? "https" : "http", to_string(listen)));
  if (!has_users)
    log_info("nobody can sign in yet: run `redomirror user add NAME --role admin --config FILE`");
}

}  // namespace

Host::Host(const config::Section& file) : config_(server::read_config(file)) {
  publish_invitations(server_);
  server_.add_operations(handlers_);
  settings_.add_operations(handlers_);
  add_section_operations(server_, file, handlers_);
  fleet_.add_operations(handlers_);
  accounts_.add_operations(handlers_, /*keeps_an_admin=*/true);
  activity_.add_operations(handlers_);
  handlers_.add(api::operations, [this](api::Nothing) {
    api::OperationList list;
    for (const api::Signature& operation : handlers_.all())
      list.operations.push_back({operation.name, operation.role(), operation.summary});
    return list;
  });
  if (config_.console.listen)
    http_.emplace(*config_.console.listen, certificate_for(config_.console, config_.state_dir),
                  std::bind_front(&Routes::answer, &routes_));
  set_log_listener([this](LogLevel level, std::string_view message) {
    if (level != LogLevel::debug) activity_.note_event(level, message);
  });
}

Host::~Host() {
  server_.jobs().stop();
  server_.jobs().wait();
  set_log_listener({});
  activity_.flush_events();
}

api::Json Host::call(const std::string& name, const api::Json& params) {
  return activity_.call(local_caller_, handlers_.find(name), params);
}

void Host::start() {
  server_.start();
  if (!config_.console.listen) return;
  http_->start();
  try {
    announce_console(*config_.console.listen, config_.console.speaks_https(),
                     !accounts_.list().users.empty());
  } catch (const Error& error) {
    log_error(error.what());  // Damaged accounts stop no mirror.
  }
}

void Host::tick() {
  server_.tick();
  settings_.tick();
  activity_.flush_events();
}

bool Host::stop() {
  fleet_.abandon_calls();
  const bool sound = server_.stop();
  http_.reset();
  return sound;
}

}  // namespace redomirror::console
