// A benchmark shaped like an online shop: six related tables, short transactions, and a few rows that most of
// them change. Only keys are logged with an update. Published figures depend on it.
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "sim/workloads/makers.h"

namespace redomirror::sim {
namespace {

TableSpec retail_table(const std::string& name, std::vector<Column> columns) {
  return TableSpec("RETAIL." + name, std::move(columns)).log(Logging::primary_key);
}

class Retail : public Workload {
 public:
  Retail(Database& database, const WorkloadOptions& options)
      : Workload(database, options.connections, options.statements),
        depots_(database.create_table(retail_table(
            "DEPOTS", {number("ID", 4).primary_key(), varchar2("NAME", 20), number("PARCELS", 12)}))),
        products_(database.create_table(
            retail_table("PRODUCTS", {number("ID", 9).primary_key(), varchar2("TITLE", 40),
                                      number("PRICE", 8, 2), number("SOLD", 12)})
                .index({"TITLE"}))),
        customers_(database.create_table(
            retail_table("CUSTOMERS", {number("ID", 9).primary_key(), varchar2("NAME", 30),
                                       varchar2("ADDRESS", 60), number("POINTS", 12), date("LAST_PAID")})
                .index({"NAME"}))),
        orders_(database.create_table(
            retail_table("ORDERS",
                         {number("ID", 12).primary_key(), number("CUSTOMER_ID", 9), number("DEPOT_ID", 4),
                          varchar2("STATUS", 10), date("PLACED"), date("SHIPPED")})
                .index({"CUSTOMER_ID", "PLACED"})
                .index({"STATUS"})
                .foreign_key("ORDERS_CUSTOMER_FK", {"CUSTOMER_ID"}, "RETAIL.CUSTOMERS")
                .foreign_key("ORDERS_DEPOT_FK", {"DEPOT_ID"}, "RETAIL.DEPOTS"))),
        lines_(database.create_table(
            retail_table("ORDER_LINES", {number("ORDER_ID", 12), number("LINE", 3), number("PRODUCT_ID", 9),
                                         number("QUANTITY", 4), number("PRICE", 8, 2)})
                .primary_key({"ORDER_ID", "LINE"})
                .index({"PRODUCT_ID"})
                .foreign_key("ORDER_LINES_ORDER_FK", {"ORDER_ID"}, "RETAIL.ORDERS")
                .foreign_key("ORDER_LINES_PRODUCT_FK", {"PRODUCT_ID"}, "RETAIL.PRODUCTS"))),
        payments_(database.create_table(
            retail_table("PAYMENTS", {number("ID", 12).primary_key(), number("CUSTOMER_ID", 9),
                                      number("AMOUNT", 10, 2), date("PAID"), varchar2("REFERENCE", 24)})
                .index({"CUSTOMER_ID"})
                .foreign_key("PAYMENTS_CUSTOMER_FK", {"CUSTOMER_ID"}, "RETAIL.CUSTOMERS"))) {
    if (options.connections > 1 && options.statements > 1)
      throw std::invalid_argument("long transactions of several connections would wait for the hot rows");
    // An order comes with 2.5 lines on average, so this makes about as many rows as were asked for.
    const std::uint64_t customers = std::max<std::uint64_t>(options.existing_rows / 5, hot_products);
    const std::uint64_t products = std::max<std::uint64_t>(options.existing_rows / 10, hot_products);
    add_existing_rows(depot_count + products + 2 * customers, [&](Transaction& load) {
      if (depot_rows_.size() < depot_count) return add_depot(load);
      if (product_rows_.size() < products) return add_product(load);
      return customer_rows_.size() < customers ? add_customer(load) : place_order(load, false);
    });
  }

 private:
  static constexpr std::size_t depot_count = 10;
  static constexpr std::size_t hot_products = 100;
  static constexpr unsigned hot_percent = 80;
  static constexpr std::size_t recent_orders = 5000;

  struct Counter {
    RowRef row;
    std::int64_t value = 0;
  };

  struct OpenOrder {
    RowRef row;
    std::size_t depot = 0;
    std::vector<RowRef> lines{};
  };

  Value now() const {
    const std::uint64_t second = statements() / 100;
    return fmt::format("2026-02-{:02}T{:02}:{:02}:{:02}", 1 + second / 86'400 % 28, second / 3600 % 24,
                       second / 60 % 60, second % 60);
  }

  static Value price_of(std::size_t product) { return fmt::format("{}.95", 1 + product % 200); }

  RowRef add_depot(Transaction& load) {
    const RowRef row = load.insert(depots_, {depot_rows_.size() + 1, random().letters(12), 0});
    return depot_rows_.emplace_back(Counter{row}).row;
  }

  RowRef add_product(Transaction& load) {
    const std::size_t product = product_rows_.size();
    const RowRef row = load.insert(products_, {product + 1, random().letters(30), price_of(product), 0});
    return product_rows_.emplace_back(Counter{row}).row;
  }

  RowRef add_customer(Transaction& load) {
    const RowRef row = load.insert(
        customers_, {customer_rows_.size() + 1, random().letters(18), random().letters(45), 0, now()});
    return customer_rows_.emplace_back(Counter{row}).row;
  }

  RowRef place_order(Transaction& transaction, bool counts_sales) {
    const std::int64_t id = ++last_order_;
    const std::size_t depot = random().below(depot_count);
    const std::size_t customer = random().below(customer_rows_.size());
    OpenOrder order{transaction.insert(orders_, {id, customer + 1, depot + 1, "NEW", now()}), depot};
    for (int line = 1, lines = random().between(1, 4); line <= lines; ++line) {
      const std::size_t product =
          random().below(random().percent(hot_percent) ? hot_products : product_rows_.size());
      const int quantity = random().between(1, 5);
      order.lines.push_back(transaction.insert(lines_, {id, line, product + 1, quantity, price_of(product)}));
      Counter& sold = product_rows_[product];
      if (counts_sales) transaction.update(sold.row, {{"SOLD", sold.value += quantity}});
    }
    return open_orders_.emplace_back(std::move(order)).row;
  }

  void pay(Transaction& transaction) {
    const std::size_t customer = random().below(customer_rows_.size());
    const int amount = random().between(1, 500);
    transaction.insert(payments_, {++last_payment_, customer + 1, amount, now(), random().letters(24)});
    Counter& points = customer_rows_[customer];
    transaction.update(points.row, {{"POINTS", points.value += amount}, {"LAST_PAID", now()}});
  }

  // Half of them have only just been placed.
  OpenOrder take_open_order() {
    const std::size_t among =
        random().percent(50) ? std::min(recent_orders, open_orders_.size()) : open_orders_.size();
    std::swap(open_orders_[open_orders_.size() - 1 - random().below(among)], open_orders_.back());
    OpenOrder order = std::move(open_orders_.back());
    open_orders_.pop_back();
    return order;
  }

  void ship(Transaction& transaction, const OpenOrder& order) {
    transaction.update(order.row, {{"STATUS", "SHIPPED"}, {"SHIPPED", now()}});
    Counter& parcels = depot_rows_[order.depot];
    transaction.update(parcels.row, {{"PARCELS", ++parcels.value}});
  }

  static void cancel(Transaction& transaction, const OpenOrder& order) {
    for (const RowRef line : order.lines) transaction.remove(line);
    transaction.remove(order.row);
  }

  void statement(Connection& connection) override {
    Transaction& transaction = *connection.transaction;
    const std::uint64_t percentile = random().below(100);
    if (percentile < 30 || open_orders_.empty()) {
      place_order(transaction, true);
    } else if (percentile < 70) {
      pay(transaction);
    } else if (percentile < 97) {
      ship(transaction, take_open_order());
    } else {
      cancel(transaction, take_open_order());
    }
  }

  const Table& depots_;
  const Table& products_;
  const Table& customers_;
  const Table& orders_;
  const Table& lines_;
  const Table& payments_;
  std::vector<Counter> depot_rows_;
  std::vector<Counter> product_rows_;
  std::vector<Counter> customer_rows_;
  std::vector<OpenOrder> open_orders_;
  std::int64_t last_order_ = 0;
  std::int64_t last_payment_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_retail(Database& database, const WorkloadOptions& options) {
  return std::make_unique<Retail>(database, options);
}

}  // namespace redomirror::sim
