func.func @normalize(%a: memref<8xf32>, %t: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    %first = affine.load %a[0] : memref<8xf32>
    %x = affine.load %a[%i] : memref<8xf32>
    %y = arith.divf %x, %first : f32
    affine.store %y, %t[%i] : memref<8xf32>
  }
  affine.for %i = 0 to 8 {
    %y = affine.load %t[%i] : memref<8xf32>
    affine.store %y, %a[%i] : memref<8xf32>
  }
  return
}
