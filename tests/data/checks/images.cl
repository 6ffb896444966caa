__kernel void samples(read_only image2d_t image, __global float4 *out) {
  out[get_global_id(0)] = read_imagef(image, (int2)(get_global_id(0), 0)); // clean: unsupported-feature
}
