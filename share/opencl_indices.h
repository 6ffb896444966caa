// `timeline` compiles OpenCL C to PTX to see which thread touches which element. These are the
// built-in functions that it must see through. The others stay calls.
#define SPILLWAY_INDEX(name, special)                                                              \
  static inline size_t name(uint d) {                                                              \
    return d == 0   ? (uint)__nvvm_read_ptx_sreg_##special##_x()                                   \
           : d == 1 ? (uint)__nvvm_read_ptx_sreg_##special##_y()                                   \
                    : (uint)__nvvm_read_ptx_sreg_##special##_z();                                  \
  }
SPILLWAY_INDEX(spillway_local_id, tid)
SPILLWAY_INDEX(spillway_group_id, ctaid)
SPILLWAY_INDEX(spillway_local_size, ntid)
SPILLWAY_INDEX(spillway_num_groups, nctaid)

#define get_local_id spillway_local_id
#define get_group_id spillway_group_id
#define get_local_size spillway_local_size
#define get_num_groups spillway_num_groups
#define get_global_id(d) (get_group_id(d) * get_local_size(d) + get_local_id(d))
#define get_global_size(d) (get_num_groups(d) * get_local_size(d))
