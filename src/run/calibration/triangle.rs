//! The upper half of a symmetric or triangular matrix, in panels. Panel `p` has the rows from 0 to `8p + 8`, so it
//! ends with a whole tile on the diagonal.

use crate::kernels::panels::{Chosen, Row, Tile, WIDTH, add_products, solve};
use bytemuck::zeroed_vec;

pub struct Triangle {
    pub rows: Vec<Row>,
}

/// The rows in all panels before this one.
pub fn start_of(panel: usize) -> usize {
    WIDTH * panel * (panel + 1) / 2
}

/// Where an element lies among all floats, with `row` at most `column`.
pub fn position_of(row: usize, column: usize) -> usize {
    (start_of(column / WIDTH) + row) * WIDTH + column % WIDTH
}

pub fn tiles_of(rows: &mut [Row]) -> &mut [Tile] {
    rows.as_chunks_mut().0
}

impl Triangle {
    /// `size` is a multiple of 8.
    pub fn zeros(size: usize) -> Self {
        Self { rows: zeroed_vec(start_of(size / WIDTH)) }
    }

    pub fn panel(&self, panel: usize) -> &[Row] {
        &self.rows[start_of(panel)..start_of(panel + 1)]
    }

    pub fn floats(&mut self) -> &mut [f32] {
        self.rows.as_flattened_mut()
    }

    /// A step of Cholesky's factorization into `Uᵀ · U`: turns one panel into U's, once those before it are. False if
    /// the matrix is not positive definite.
    pub fn factor_panel(&mut self, panel: usize) -> bool {
        let (done, rest) = self.rows.split_at_mut(start_of(panel));
        let own = &mut rest[..WIDTH * (panel + 1)];
        for earlier in 0..panel {
            let (other, mut known) = (&mut done[start_of(earlier)..start_of(earlier + 1)], Tile::default());
            add_products::<Chosen>(other, &own[..WIDTH * earlier], &mut known);
            solve::<Chosen>(&tiles_of(other)[earlier], &known, &mut tiles_of(own)[earlier]);
        }
        let mut known = Tile::default();
        add_products::<Chosen>(&own[..WIDTH * panel], own, &mut known);
        let tile = &mut tiles_of(own)[panel];
        for i in 0..WIDTH {
            let rest: Row = std::array::from_fn(|j| {
                (0..i).fold(tile[i][j] - known[i][j], |rest, k| rest - tile[k][i] * tile[k][j])
            });
            if !(rest[i].is_normal() && rest[i] > 0.0) {
                return false;
            }
            tile[i] = std::array::from_fn(|j| if j < i { 0.0 } else { rest[j] / rest[i].sqrt() });
        }
        true
    }
}
