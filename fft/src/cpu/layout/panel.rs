//! Transposes lines between memory and a panel, the layout in which each SIMD lane has a line of
//! its own.
//!
//! A panel has a row of vectors for each group of as many lines as there are lanes. Line `i` of a
//! group is in lane `Lanes::zip_lane(i)`. Lines in memory are *adjacent* if they lie side by side,
//! as the columns of a matrix do, and *dense* if each has stride 1.

use warpmath_simt::complex::Split;
use warpmath_simt::{CACHE_LINE, Float, Lanes, MAX_LANES, Stores, Warp, prefetch, unroll};

use super::lines::Lines;
use crate::cpu::tuning::{NEAR_BYTES, ROWS_AHEAD};

/// The address and shape of a panel.

#[derive(Clone, Copy)]
pub(crate) struct Panel<T> {
    pub work: *mut T,
    /// The number of points in a line.
    pub len: usize,
    pub lines: usize,
}

impl<T: Float> Panel<T> {
    /// The address of the vector that holds `point` of each line of `group`.
    #[inline(always)]
    pub fn vector<W: Warp>(&self, group: usize, point: usize) -> *mut T {
        self.work.wrapping_add((group * self.len + point) * Split::<T, W>::REALS)
    }

    /// Puts point `j` of each line at `positions[j]`, with its imaginary part times `sign`.
    ///
    /// # Safety
    /// The panel must be valid for writing in whole groups, and its lines at `from` for reading.
    /// `positions` must have a position below the length for each point.
    pub unsafe fn load<W: Warp>(self, warp: W, from: Lines<T>, positions: &[u32], sign: T) {
        // SAFETY: each branch has checked the layout that its function needs.
        unsafe {
            if from.distance == 2
                && from.stride.unsigned_abs() * self.len * size_of::<T>() <= NEAR_BYTES
            {
                self.load_near(warp, from, positions, sign);
            } else if from.distance == 2 {
                self.load_adjacent(warp, from, positions, sign);
            } else if from.stride == 2 && 2 * self.len >= Lanes::<T, W>::COUNT {
                self.load_dense(warp, from, positions, sign);
            } else {
                self.load_scattered::<W>(from, positions, sign);
            }
        }
    }

    /// Writes the lines, with their real and imaginary parts times those of `scale`.
    ///
    /// # Safety
    /// The panel must be valid for reading in whole groups, and its lines at `to` for writing.
    /// [`Stores::finish`] must follow.
    pub unsafe fn store<W: Warp>(self, warp: W, to: Lines<T>, scale: [T; 2], stores: Stores) {
        let starts_cache_lines = |reals: isize| {
            (to.line(0).addr() | (reals as usize).wrapping_mul(size_of::<T>()))
                .is_multiple_of(CACHE_LINE)
        };
        let stores = |apart| if starts_cache_lines(apart) { stores } else { Stores::Cached };
        // SAFETY: each branch has checked the layout that its function needs, and only aligned
        // stores stream.
        unsafe {
            if to.distance == 2 {
                self.store_adjacent(warp, to, scale, stores(to.stride));
            } else if to.stride == 2 && self.len >= Lanes::<T, W>::COUNT {
                let stores = stores(to.distance | (2 * self.len) as isize);
                self.store_dense::<W, 2>(warp, to, scale, stores);
            } else if to.stride == 2 && 2 * self.len >= Lanes::<T, W>::COUNT {
                self.store_dense::<W, 1>(warp, to, scale, Stores::Cached);
            } else {
                self.store_scattered::<W>(to, scale);
            }
        }
    }

    /// Loads adjacent lines that lie close together. It goes down each group, which takes the
    /// fewest instructions.
    ///
    /// # Safety
    /// The conditions of [`load`](Self::load) must hold, and the lines must be adjacent.
    unsafe fn load_near<W: Warp>(self, warp: W, from: Lines<T>, positions: &[u32], sign: T) {
        warp.codelet(
            #[inline(always)]
            move || {
                let (lanes, sign) = (Split::<T, W>::POINTS, Lanes::splat(warp, sign));
                for group in 0..self.lines.div_ceil(lanes) {
                    let (mut at, count) = (from.line(group * lanes), self.lines - group * lanes);
                    for &position in positions {
                        // SAFETY: the group reads its own lines.
                        unsafe {
                            let value = Split::read_first(warp, at, count.min(lanes));
                            value.signed(sign).store(self.vector::<W>(group, position as usize));
                        }
                        at = at.wrapping_offset(from.stride);
                    }
                }
            },
        );
    }

    /// Loads adjacent lines. It goes along each row, which memory is quickest to give.
    ///
    /// # Safety
    /// The conditions of [`load`](Self::load) must hold, and the lines must be adjacent.
    unsafe fn load_adjacent<W: Warp>(self, warp: W, from: Lines<T>, positions: &[u32], sign: T) {
        warp.codelet(
            #[inline(always)]
            move || {
                let (lanes, reals) = (Split::<T, W>::POINTS, Split::<T, W>::REALS);
                let (sign, whole) = (Lanes::splat(warp, sign), self.lines / lanes);
                for (j, &position) in positions.iter().enumerate() {
                    let (row, later) = (from.point(0, j), from.point(0, j + ROWS_AHEAD));
                    let vector = |group| self.vector::<W>(group, position as usize);
                    // SAFETY: each group reads its own lines.
                    unsafe {
                        for group in 0..whole {
                            prefetch_vector::<T, W>(later.wrapping_add(group * reals));
                            Split::read(warp, row.add(group * reals))
                                .signed(sign)
                                .store(vector(group));
                        }
                        prefetch_vector::<T, W>(later.wrapping_add(2 * self.lines - 1));
                        if whole * lanes < self.lines {
                            let rest =
                                Split::read_first(warp, row.add(whole * reals), self.lines % lanes);
                            rest.signed(sign).store(vector(whole));
                        }
                    }
                }
            },
        );
    }

    /// Stores adjacent lines, a row at a time.
    ///
    /// # Safety
    /// The conditions of [`store`](Self::store) must hold, and the lines must be adjacent. To
    /// stream, each row must start a cache line.
    unsafe fn store_adjacent<W: Warp>(self, warp: W, to: Lines<T>, scale: [T; 2], stores: Stores) {
        warp.codelet(
            #[inline(always)]
            move || {
                let (lanes, reals) = (Split::<T, W>::POINTS, Split::<T, W>::REALS);
                let (scale, whole) = (Split::splat(warp, scale), self.lines / lanes);
                for k in 0..self.len {
                    let (row, later) = (to.point(0, k), to.point(0, k + ROWS_AHEAD));
                    // SAFETY: each group writes its own lines.
                    unsafe {
                        for group in 0..whole {
                            if stores == Stores::Cached {
                                prefetch_vector::<T, W>(later.wrapping_add(group * reals));
                            }
                            let value = Split::load(warp, self.vector::<W>(group, k))
                                .scaled_by_parts(scale);
                            value.write(row.add(group * reals), stores);
                        }
                        if whole * lanes < self.lines {
                            let rest = Split::load(warp, self.vector::<W>(whole, k))
                                .scaled_by_parts(scale);
                            rest.write_first(row.add(whole * reals), self.lines % lanes);
                        }
                    }
                }
            },
        );
    }

    /// The start of the line in each lane. Idle lanes repeat the last line.
    #[inline(always)]
    fn starts<W: Warp>(&self, lines: Lines<T>, group: usize) -> [*mut T; MAX_LANES] {
        let mut starts = [lines.line(0); MAX_LANES];
        unroll!(lane in 0..Lanes::<T, W>::COUNT => {
            let line = group * Lanes::<T, W>::COUNT + Lanes::<T, W>::zip_lane(lane);
            starts[lane] = lines.line(line.min(self.lines - 1));
        });
        starts
    }

    /// Loads dense lines by transposing squares of reals. The last may overlap the one before it.
    ///
    /// # Safety
    /// The conditions of [`load`](Self::load) must hold, and the lines must be dense and at least a
    /// register long.
    unsafe fn load_dense<W: Warp>(self, warp: W, from: Lines<T>, positions: &[u32], sign: T) {
        warp.codelet(
            #[inline(always)]
            move || {
                let lanes = Lanes::<T, W>::COUNT;
                let sign = Lanes::splat(warp, sign);
                for group in 0..self.lines.div_ceil(lanes) {
                    let starts = self.starts::<W>(from, group);
                    for square in 0..self.len.div_ceil(lanes / 2) {
                        let j = (square * lanes / 2).min(self.len - lanes / 2);
                        let mut rows = [sign; MAX_LANES];
                        // SAFETY: the square lies within the lines.
                        unsafe {
                            unroll!(lane in 0..Lanes::<T, W>::COUNT => {
                                rows[lane] = Lanes::load(warp, starts[lane].add(2 * j));
                            });
                            Lanes::transpose(&mut rows);
                            unroll!(i in 0..Lanes::<T, W>::COUNT / 2 => {
                                let value = Split { re: rows[2 * i], im: rows[2 * i + 1] };
                                let position = *positions.get_unchecked(j + i) as usize;
                                value.signed(sign).store(self.vector::<W>(group, position));
                            });
                        }
                    }
                }
            },
        );
    }

    /// Stores dense lines by transposing `SQUARES` of reals at a time. Two fill a cache line of
    /// each line.
    ///
    /// # Safety
    /// The conditions of [`store`](Self::store) must hold, and the lines must be dense and at least
    /// `SQUARES` registers long. To stream, each must consist of whole cache lines.
    unsafe fn store_dense<W: Warp, const SQUARES: usize>(
        self,
        warp: W,
        to: Lines<T>,
        scale: [T; 2],
        stores: Stores,
    ) {
        warp.codelet(
            #[inline(always)]
            move || {
                let (lanes, scale) = (Lanes::<T, W>::COUNT, Split::splat(warp, scale));
                let (points, next_panel) =
                    (SQUARES * lanes / 2, to.distance.wrapping_mul(self.lines as isize));
                for group in 0..self.lines.div_ceil(lanes) {
                    let starts = self.starts::<W>(to, group);
                    for k in (0..self.len.div_ceil(points))
                        .map(|run| (run * points).min(self.len - points))
                    {
                        let mut squares = [[scale.re; MAX_LANES]; SQUARES];
                        // SAFETY: the squares lie within the lines.
                        unsafe {
                            for (square, rows) in squares.iter_mut().enumerate() {
                                for i in 0..lanes / 2 {
                                    let from = self.vector::<W>(group, k + square * lanes / 2 + i);
                                    Split { re: rows[2 * i], im: rows[2 * i + 1] } =
                                        Split::load(warp, from).scaled_by_parts(scale);
                                }
                                Lanes::transpose(rows);
                            }
                            // Idle lanes write to the last line, and so must go before it.
                            for line in (0..lanes).rev() {
                                let lane = Lanes::<T, W>::zip_lane(line);
                                let at = starts[lane].add(2 * k);
                                if stores == Stores::Cached {
                                    prefetch_vector::<T, W>(at.wrapping_offset(next_panel));
                                }
                                for (square, rows) in squares.iter().enumerate() {
                                    rows[lane].store_as(at.add(square * lanes), stores);
                                }
                            }
                        }
                    }
                }
            },
        );
    }

    /// Where the real part of a line's point 0 is. Its imaginary part is a register further on.
    #[inline(always)]
    fn lane_of<W: Warp>(&self, line: usize) -> *mut T {
        let lanes = Lanes::<T, W>::COUNT;
        self.vector::<W>(line / lanes, 0).wrapping_add(Lanes::<T, W>::zip_lane(line % lanes))
    }

    /// Loads lines of any layout, one point at a time.
    ///
    /// # Safety
    /// The conditions of [`load`](Self::load) must hold.
    unsafe fn load_scattered<W: Warp>(self, from: Lines<T>, positions: &[u32], sign: T) {
        let (lanes, reals) = (Split::<T, W>::POINTS, Split::<T, W>::REALS);
        // Idle lanes get a line too: what the scratch held might be slow to compute with.
        for line in 0..self.lines.next_multiple_of(lanes) {
            for (j, &position) in positions.iter().enumerate() {
                // SAFETY: the line is below `self.lines`, the position below the length, and the
                // panel has whole groups.
                unsafe {
                    let to = self.lane_of::<W>(line).add(position as usize * reals);
                    let from = from.point(line.min(self.lines - 1), j);
                    (*to, *to.add(lanes)) = (*from, *from.add(1) * sign);
                }
            }
        }
    }

    /// Stores lines of any layout, one point at a time.
    ///
    /// # Safety
    /// The conditions of [`store`](Self::store) must hold.
    unsafe fn store_scattered<W: Warp>(self, to: Lines<T>, scale: [T; 2]) {
        let (lanes, reals) = (Split::<T, W>::POINTS, Split::<T, W>::REALS);
        for line in 0..self.lines {
            for k in 0..self.len {
                // SAFETY: the line is below `self.lines`, and the point below the length.
                unsafe {
                    let (from, to) = (self.lane_of::<W>(line).add(k * reals), to.point(line, k));
                    (*to, *to.add(1)) = (*from * scale[0], *from.add(lanes) * scale[1]);
                }
            }
        }
    }
}

#[inline(always)]
fn prefetch_vector<T, W: Warp>(start: *const T) {
    for line in 0..(2 * W::BYTES).div_ceil(CACHE_LINE) {
        prefetch(start.wrapping_byte_add(line * CACHE_LINE));
    }
}
