#include "console/wordings.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_map>

#include "base/confidential.h"
#include "wording/wording.h"

namespace redomirror::console {
namespace {

using config::Json;

// Only these hold our sentences. All other fields are names, rows, SQL or what a user typed.
constexpr auto text_fields = std::to_array<std::string_view>(
    {"description", "error", "failure", "last_error", "load_progress", "message", "note", "problem",
     "progress", "reason", "remedy", "summary", "title", "waiting_for", "warning", "where"});
constexpr auto list_fields = std::to_array<std::string_view>(
    {"evidence", "faults", "left", "missing", "plan", "rules", "schema_notes", "warnings"});

Json wording_json(const wording::Wording& wording) {
  // The page puts a bare time into its own zone, which must not happen to a row's value.
  if (wording.kind.empty() && show_confidential(wording.text) != wording.text)
    return {{"kind", "{}"}, {"values", Json::array({wording.text})}};
  if (wording.kind.empty()) return wording.text;
  Json values = Json::array();
  for (const wording::Wording& value : wording.values) values.push_back(wording_json(value));
  return {{"kind", wording.kind}, {"values", std::move(values)}};
}

class WordingAdder {
 public:
  void add_to(Json& part) {
    if (part.is_array()) {
      for (Json& element : part) add_to(element);
    }
    if (!part.is_object()) return;
    Json wordings;
    for (auto& [key, value] : part.get_ref<Json::object_t&>()) {
      if (holds_texts(key, value)) {
        wordings[key] = wordings_of(value);
      } else if (value.is_structured() && key != "params" && key != "settings") {
        add_to(value);
      }
    }
    if (!wordings.is_null()) part["wordings"] = std::move(wordings);
  }

 private:
  static bool holds_texts(const std::string& key, const Json& value) {
    if (value.is_string())
      return !value.get_ref<const std::string&>().empty() && std::ranges::count(text_fields, key) > 0;
    if (!value.is_structured() || value.empty()) return false;
    return value.is_array() ? std::ranges::count(list_fields, key) > 0 : key == "progress";
  }

  Json wordings_of(Json texts) {
    if (texts.is_structured()) {
      for (Json& text : texts) text = wordings_of(std::move(text));
    }
    if (!texts.is_string()) return texts;
    Json& known = known_[texts.get_ref<const std::string&>()];
    if (known.is_null()) known = wording_json(wording::recognise(texts.get_ref<const std::string&>()));
    return known;
  }

  std::unordered_map<std::string, Json> known_;  // Thousands of tables may have the same reason.
};

}  // namespace

void add_wordings(Json& answer) { WordingAdder().add_to(answer); }

}  // namespace redomirror::console
