// pause, resume, skip and rejoin: each calls the server's operation of the same name.
#include <iostream>
#include <memory>

#include "cli/commands.h"
#include "cli/side.h"
#include "config/text_file.h"

namespace redomirror {
namespace {

struct ControlOptions {
  std::string config;
  api::MirrorRequest mirror;
  api::RejoinRequest rejoin;
  std::string xid;
  std::string replacement_file;

  api::SkipRequest skip() const {
    api::SkipRequest request{mirror.mirror};
    if (!xid.empty()) request.xid = xid;
    if (!replacement_file.empty()) request.replacement = config::read_text_file(replacement_file, "SQL file");
    return request;
  }
};

}  // namespace

void add_control_commands(Command& program) {
  const auto options = std::make_shared<ControlOptions>();
  const auto add = [&](const auto& operation, auto request, const char* help) {
    Command command = program.subcommand(operation.name, help);
    add_config_option(command, options->config);
    command.on_run([options, &operation, request] {
      std::cout << call_server(read_server_config(options->config), operation, std::invoke(request, *options))
                       .message
                << '\n';
      return 0;
    });
    return command;
  };
  Command pause = add(api::pause, &ControlOptions::mirror,
                      "Hold a mirror between two transactions; its journal goes on filling");
  Command resume =
      add(api::resume, &ControlOptions::mirror, "Continue a paused mirror, or try again what stopped it");
  Command skip = add(api::skip, &ControlOptions::skip, "Skip the transaction or DDL that stopped a mirror");
  for (Command* command : {&pause, &resume, &skip}) add_mirror_option(*command, options->mirror.mirror);
  skip.option("--xid", options->xid, "Skip this transaction, also if it is still to come").placeholder("XID");
  skip.option("--replace-with", options->replacement_file, "Run this SQL on the target instead of the DDL")
      .placeholder("FILE");

  Command rejoin = add(api::rejoin, &ControlOptions::rejoin,
                       "Accept an agent that starts from the beginning after losing its state folder");
  rejoin.option("--agent", options->rejoin.agent, "Which agent, if the server has several")
      .placeholder("NAME");
  rejoin.flag("--force", options->rejoin.force,
              "Also if the journal holds changes that a mirror has not applied");
}

}  // namespace redomirror
