spillway_layer(evaluate
  SOURCES batcher.cpp builder.cpp clones.cpp device_pool.cpp job.cpp replay_evaluator.cpp store.cpp
          own_launches.cpp tester.cpp
  USES spillway_moves spillway_project ${SQLITE_ARCHIVE}
  PRECOMPILE <source/precompiled.h> builder.h evaluation.h)
