// Rows as people read them in errors and in the exceptions table.
#pragma once

#include <string>

#include "apply/target.h"

namespace redomirror {

// ID=1, NAME='Ada'. Long values are cut short.
std::string describe_values(const MirrorTable& table, RowImage image);
std::string describe_values(const MirrorTable& table, const RowStore::TextRow& row);

// By its key if that was logged, else by its rowid. A key is marked as confidential.
std::string describe_identity(const PendingRow& row);

// Table, identity, SCN and transaction.
std::string describe_place(const PendingRow& row);
std::string describe(const TransactionInfo& transaction);

}  // namespace redomirror
