#include "apply/rules/condition.h"

#include <fmt/format.h>

#include <algorithm>

#include "apply/mirror_table.h"
#include "oracle/values/literals.h"

namespace redomirror {
namespace {

constexpr const char* condition_remedy =
    "use columns and constants with =, <>, <, <=, >, >=, IN, BETWEEN, IS NULL, AND, OR and NOT";

bool is_call_of(const Expression& expression, std::initializer_list<std::string_view> names) {
  return expression.kind == Expression::Kind::function && std::ranges::count(names, expression.text) > 0;
}

void require_test(const Expression& test) {
  if (is_call_of(test, {"AND", "OR", "NOT"})) {
    for (const Expression& part : test.operands) require_test(part);
    return;
  }
  const auto refuse = [](const Expression& part) {
    return UsageError("", fmt::format("{} cannot stand there", part.text.empty() ? "NULL" : part.text),
                      condition_remedy);
  };
  if (!is_call_of(test, {"=", "<>", "<", "<=", ">", ">=", "IN", "BETWEEN", "IS NULL", "IS NOT NULL"}) ||
      test.operands.empty())
    throw refuse(test);
  for (const Expression& operand : test.operands) {
    if (operand.kind != Expression::Kind::column && operand.kind != Expression::Kind::null &&
        !is_literal(operand))
      throw refuse(operand);
  }
}

bool is_plain_time(ColumnType type) { return type == ColumnType::date || type == ColumnType::timestamp; }

bool have_one_order(const ColumnDef& one, const ColumnDef& other) {
  if (is_string_type(one.type))
    return is_string_type(other.type) && character_set_of(one) == character_set_of(other);
  if (is_plain_time(one.type)) return is_plain_time(other.type);
  return one.type == other.type &&
         (one.type == ColumnType::number || one.type == ColumnType::raw ||
          one.type == ColumnType::binary_float || one.type == ColumnType::binary_double);
}

int compare_padded(std::string_view left, std::string_view right, std::string_view padding) {
  if (padding.empty()) return left.compare(right);
  const auto byte_of = [&](std::string_view value, std::size_t at) {
    return static_cast<std::uint8_t>(at < value.size() ? value[at] : padding[at % padding.size()]);
  };
  for (std::size_t at = 0; at < std::max(left.size(), right.size()); ++at) {
    if (const int order = byte_of(left, at) - byte_of(right, at); order != 0) return order;
  }
  return 0;
}

}  // namespace

class Condition::Compiler {
 public:
  Node compile(const Expression& test) const {
    const std::vector<Expression>& operands = test.operands;
    if (is_call_of(test, {"AND", "OR", "NOT"})) {
      Node node{test.text == "AND"  ? Node::Kind::all
                : test.text == "OR" ? Node::Kind::any
                                    : Node::Kind::negation};
      for (const Expression& part : operands) node.parts.push_back(compile(part));
      return node;
    }
    if (test.text.starts_with("IS")) {
      const Operand subject{column_of(operands[0]), operands[0].text};
      const Node node{Node::Kind::is_null, {}, subject};
      return test.text == "IS NULL" ? node : Node{Node::Kind::negation, {node}};
    }
    if (test.text == "BETWEEN")
      return {Node::Kind::all,
              {comparison(operands[0], ">=", operands[1]), comparison(operands[0], "<=", operands[2])}};
    if (test.text != "IN") return comparison(operands[0], test.text, operands[1]);
    Node node{Node::Kind::any};
    for (const Expression& item : std::span(operands).subspan(1))
      node.parts.push_back(comparison(operands[0], "=", item));
    return node;
  }

  std::span<const ColumnDef> columns;
  const std::function<std::uint16_t(const std::string&)>& column_named;
  std::vector<std::uint16_t>& used;

 private:
  std::optional<std::uint16_t> column_of(const Expression& operand) const {
    if (operand.kind != Expression::Kind::column) return std::nullopt;
    const std::uint16_t index = column_named(operand.text);
    if (!has_bounded_size(columns[index]) || !columns[index].mask.empty()) {
      throw UsageError("",
                       fmt::format("the column {} is a LOB or a LONG, or the agent masks it", operand.text),
                       "make `where` use other columns");
    }
    if (std::ranges::count(used, index) == 0) used.push_back(index);
    return index;
  }

  Node comparison(const Expression& left, const std::string& relation, const Expression& right) const {
    Node node{Node::Kind::comparison, {}, {column_of(left)}, {column_of(right)}, relation};
    if (!node.left.column && !node.right.column)
      throw UsageError("", "it compares two constants", condition_remedy);
    const ColumnDef& one = columns[node.left.column ? *node.left.column : *node.right.column];
    const ColumnDef& other = columns[node.right.column ? *node.right.column : *node.left.column];
    if (!have_one_order(one, other)) {
      throw UsageError(
          "", fmt::format("the type of the column {} cannot be compared there", other.name),
          "compare numbers, texts, RAWs, or DATEs and TIMESTAMPs without a zone, each with its like");
    }
    if (is_literal(left)) node.left.constant = stored_literal(left, one);
    if (is_literal(right)) node.right.constant = stored_literal(right, one);
    // A constant counts as a CHAR, and blanks do not count between two of those.
    if (one.type == ColumnType::character && other.type == ColumnType::character)
      node.padding = stored_text(" ", character_set_of(one));
    if (is_plain_time(one.type)) node.padding.assign(1, '\0');
    return node;
  }
};

Expression Condition::parse(std::string_view text) {
  try {
    Expression test = parse_expression(text);
    require_test(test);
    return test;
  } catch (const Untranslatable& error) {
    throw UsageError("", error.problem(), condition_remedy);
  }
}

Condition::Condition(std::string_view text, std::span<const ColumnDef> columns,
                     const std::function<std::uint16_t(const std::string&)>& column_named)
    : root_(Compiler{columns, column_named, columns_}.compile(parse(text))) {}

Condition::Truth Condition::truth_of(const Node& node, RowImage image) {
  const auto value_of = [&](const Operand& operand) {
    return operand.column ? as_text(find_column(image, *operand.column)->bytes())
                          : std::string_view(operand.constant);
  };
  switch (node.kind) {
    case Node::Kind::all:
    case Node::Kind::any: {
      const Truth decisive = node.kind == Node::Kind::all ? Truth::no : Truth::yes;
      Truth result = node.kind == Node::Kind::all ? Truth::yes : Truth::no;
      for (const Node& part : node.parts) {
        const Truth truth = truth_of(part, image);
        if (truth == decisive) return truth;
        if (truth == Truth::unknown) result = truth;
      }
      return result;
    }
    case Node::Kind::negation: {
      const Truth truth = truth_of(node.parts.front(), image);
      return truth == Truth::unknown ? truth : truth == Truth::no ? Truth::yes : Truth::no;
    }
    case Node::Kind::is_null: return value_of(node.left).empty() ? Truth::yes : Truth::no;
    case Node::Kind::comparison: break;
  }
  const std::string_view left = value_of(node.left);
  const std::string_view right = value_of(node.right);
  if (left.empty() || right.empty()) return Truth::unknown;
  const int order = compare_padded(left, right, node.padding);
  return node.relation.find(order < 0   ? '<'
                            : order > 0 ? '>'
                                        : '=') != std::string::npos
             ? Truth::yes
             : Truth::no;
}

}  // namespace redomirror
