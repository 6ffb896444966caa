// Clang's CUDA prelude includes this header of cuRAND's. This empty one is searched last, so that a
// toolkit without cuRAND still serves.
