# The apply benchmarks build this when they need it.
add_executable(statement-loop EXCLUDE_FROM_ALL statement_loop.cpp)
target_link_libraries(statement-loop PRIVATE rm_sql)

# And the agent's benchmark this.
add_executable(stepping-loop EXCLUDE_FROM_ALL stepping_loop.cpp)
target_link_libraries(stepping-loop PRIVATE rm_oracle)

# And the Kafka benchmark this.
add_executable(kafka-loop EXCLUDE_FROM_ALL kafka_loop.cpp)
target_link_libraries(kafka-loop PRIVATE PkgConfig::rdkafka)

# And the benchmark of history this.
add_executable(history-journal EXCLUDE_FROM_ALL history_journal.cpp)
target_link_libraries(history-journal PRIVATE rm_journal)

# And the benchmark of the baseline this.
add_executable(copy-loop EXCLUDE_FROM_ALL copy_loop.cpp)
target_link_libraries(copy-loop PRIVATE rm_targets rm_source)
