// Between row-major rows and tiles. The block calls take Dst and give it back themselves.
#pragma once

#include <drykernel/compute/matrix.h>

namespace ckernel {

template <auto...>
void tilize_init(uint32_t, uint32_t, uint32_t out, engine::CallLine = 0) {
    engine::init("tilize");
    pack_init(out);
}

template <auto...>
void tilize_init_short_with_dt(uint32_t old_in, uint32_t in, uint32_t count, uint32_t out) {
    reconfig_data_format_srca(old_in, in);
    tilize_init(in, count, out);
}

template <auto...>
void fast_tilize_init_with_dt(uint32_t in, uint32_t count, uint32_t out) {
    reconfig_data_format(in, in);
    tilize_init(in, count, out);
}

template <auto...>
void tilize_block(uint32_t in, uint32_t count, uint32_t out, uint32_t first_tile = 0,
                  uint32_t first_slot = 0) {
    engine::unpack("unpack_rows", in, count, first_tile);
    for (uint32_t n = 0; n < count; ++n) {
        acquire_dst();
        engine::math("math_load", "tilize", 0);
        pack_tile<true>(0, out, first_slot + n);
        release_dst();
    }
}

template <auto...>
void tilize_uninit(uint32_t, uint32_t, uint32_t = 0) {
    engine::unpack("unpack_uninit");
}

inline void tilize_uninit_with_dt(uint32_t old_in, uint32_t in, uint32_t out) {
    tilize_uninit(old_in, out);
    reconfig_data_format_srca(old_in, in);
}

template <auto...>
void untilize_init(uint32_t, engine::CallLine = 0) {
    engine::init("untilize");
}

template <uint32_t Step = 1, auto...>
void untilize_block(uint32_t in, uint32_t count, uint32_t out) {
    engine::unpack("unpack_as_rows", in, count);
    for (uint32_t steps = count / Step; steps; --steps) {
        acquire_dst();
        for (uint32_t dst = 0; dst < Step; ++dst) engine::math("math_load", "untilize", dst);
        pack_block(0, out, Step);
        release_dst();
    }
}

inline void untilize_uninit(uint32_t) { engine::unpack("unpack_uninit"); }

// Older releases can pass a shape here. Ours is always that of the CB's tile.
template <auto...>
void pack_untilize_dest_init(uint32_t out, uint32_t face_rows = FACE_R_DIM, uint32_t faces = TILE_NUM_FACES) {
    if (face_rows != FACE_R_DIM || faces != TILE_NUM_FACES) {
        engine::pack("compute_refuse", "`pack_untilize_dest_init` with a shape of its own");
    }
    pack_reconfig_data_format(out);
    engine::pack("pack_set_untilizing", true);
}

template <auto...>
void pack_untilize_init(uint32_t in, uint32_t out, engine::CallLine = 0) {
    copy_init(in);
    pack_untilize_dest_init(out);
}

template <uint32_t Count = 8, uint32_t Width = Count, bool Diagonal = false, bool Narrow = false,
          uint32_t Columns = TILE_C_DIM, uint32_t FirstDst = 0, bool Dense = false>
void pack_untilize_dest(uint32_t out, uint32_t stripes = 1, uint32_t block = 0, uint32_t first_dst = 0) {
    if (Diagonal || Dense) engine::pack("compute_refuse", "diagonal or dense `pack_untilize_dest`");
    for (uint32_t stripe = 0; stripe < stripes; ++stripe) {
        engine::pack("pack_rows", FirstDst + first_dst + stripe * Count, out, Count, Width, stripe,
                     block * Count, Narrow ? Columns : TILE_C_DIM);
    }
}

// The older form, which is told the shape of the tiles.
template <auto... Options>
void pack_untilize_dest(uint32_t out, uint32_t stripes, uint32_t block, uint32_t face_rows, uint32_t faces,
                        uint32_t first_dst = 0) {
    if (face_rows != FACE_R_DIM || faces != TILE_NUM_FACES) {
        engine::pack("compute_refuse", "`pack_untilize_dest` with a shape of its own");
    }
    pack_untilize_dest<Options...>(out, stripes, block, first_dst);
}

template <uint32_t Count = 8, uint32_t Width = Count, auto...>
void pack_untilize_block(uint32_t in, uint32_t stripes, uint32_t out, uint32_t block = 0) {
    for (uint32_t stripe = 0; stripe < stripes; ++stripe) {
        acquire_dst();
        copy_block(in, 0, 0, Count);
        pack_untilize_dest<Count, Width>(out, 1, block);
        release_dst();
    }
}

template <auto...>
void pack_untilize_uninit(uint32_t out) {
    pack_reconfig_data_format(out);
    pack_init(out);
}

// Of any width: it takes one tile at a time through Dst.
template <uint32_t Width, auto...>
void fast_untilize_block(uint32_t in, uint32_t out, uint32_t first_tile = 0, uint32_t first_slot = 0) {
    for (uint32_t n = 0; n < Width; ++n) {
        acquire_dst();
        copy_tile(in, first_tile + n, 0);
        engine::pack("pack_rows", 0, out, 1, Width, first_slot / Width, first_slot % Width + n, TILE_C_DIM);
        release_dst();
    }
}

}  // namespace ckernel
