// The Reader that connects to the source. It only reads. Sessions that have read rows are kept for a moment.
#pragma once

#include <functional>
#include <memory>

#include "oracle/dictionary/catalog.h"
#include "oracle/dictionary/withheld.h"
#include "source/dump_tool.h"
#include "sql/oracle_connection.h"

namespace redomirror::source {

struct ReaderSettings {
  OracleAddress address{};
  std::vector<std::string> schemas{};
  FilterRules filter{};  // No table or column outside it is read, whoever asks.
  Path work_directory{};
  DumpSettings dump{};
  std::function<FilterRules()> present_filter{};  // Outranks `filter`, where that can change meanwhile.
  // Likewise for `schemas`. One of these that does not exist is no error, since it may yet be created.
  std::function<std::vector<std::string>()> present_schemas{};
  // What stays out whatever the source calls it now. Where no capture keeps that current, descriptions do.
  std::function<dictionary::Withheld()> withheld{};
  std::function<void(const dictionary::Withheld&)> remember{};
};

std::unique_ptr<Reader> oracle_reader(ReaderSettings settings);

}  // namespace redomirror::source
