// Run `affine-ls check examples/tiling.mlir`, or open this file in an editor and hover over the values.

#row = affine_map<(tile, i) -> (tile * 32 + i)>
#tile_of = affine_map<(i) -> (i floordiv 32)>
#lane = affine_map<(i) -> (i mod 32)>
// The same function as #lane, as a compiler pass may leave it.
#lane_expanded = affine_map<(d0) -> ((d0 floordiv 8) mod 4 * 8 + d0 mod 8)>
#inside = affine_set<(i) : (127 - i >= 0)>

// 100 rows are not four whole tiles, so the last tile runs off the end.
func.func @scale_rows(%rows: memref<100xf32>, %by_tile: memref<4x32xf32>, %factor: f32) {
  affine.for %tile = 0 to 4 {
    affine.for %i = 0 to 32 {
      %row = affine.apply #row(%tile, %i)
      // The guard was written for 128 rows.
      affine.if #inside(%row) {
        %x = affine.load %rows[%row] : memref<100xf32>
        %y = arith.mulf %x, %factor : f32
        // Hover over %t and %l: with the loops' ranges they are just %tile and %i.
        %t = affine.apply #tile_of(%row)
        %l = affine.apply #lane(%row)
        affine.store %y, %by_tile[%t, %l] : memref<4x32xf32>
      }
    }
  }
  return
}

// Hover over %flat in the load, to see which element of %image it reads.
func.func @read_window(%image: memref<64x64xf32>, %top: index) -> f32 {
  %window = memref.subview %image[%top, 0] [8, 64] [1, 1]
      : memref<64x64xf32> to memref<8x64xf32, strided<[64, 1], offset: ?>>
  %flat = memref.collapse_shape %window [[0, 1]]
      : memref<8x64xf32, strided<[64, 1], offset: ?>> into memref<512xf32, strided<[1], offset: ?>>
  %thread = gpu.thread_id x upper_bound 256
  %lane = affine.apply #lane_expanded(%thread)
  %c16 = arith.constant 16 : index
  %at = arith.muli %lane, %c16 : index
  %x = memref.load %flat[%at] : memref<512xf32, strided<[1], offset: ?>>
  return %x : f32
}

// Hover over linalg.generic for each operand's access, and the extent and kind of each loop.
func.func @matmul(%A: tensor<128x64xf32>, %B: tensor<64x32xf32>, %C: tensor<128x32xf32>) -> tensor<128x32xf32> {
  %product = linalg.generic {
    indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } ins(%A, %B : tensor<128x64xf32>, tensor<64x32xf32>) outs(%C : tensor<128x32xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %term = arith.mulf %a, %b : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> tensor<128x32xf32>
  return %product : tensor<128x32xf32>
}
