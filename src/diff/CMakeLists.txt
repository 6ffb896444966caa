spillway_layer(diff
  SOURCES assumed_block.cpp blind_spots.cpp budgets.cpp causes.cpp diff.cpp pairing.cpp pairing_candidate.cpp
          pairing_scores.cpp pairing_shortlist.cpp saved_report.cpp
  USES spillway_checks
  REUSE checks)
