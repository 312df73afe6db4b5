//! Measures text, and draws pages that are laid out.

use krilla::{
    color::luma,
    geom::{PathBuilder, Point, Rect},
    page::PageSettings,
    paint::Fill,
};

use crate::fonts::runs;

/// In points. As wide as A4 and as high as US Letter, so that it prints whole on both.
pub const PAGE: (f32, f32) = (595.0, 792.0);

#[derive(Clone, Copy)]
pub struct Style {
    pub size: f32,
    pub is_bold: bool,
    /// From 0, which is black, to 255.
    pub grey: u8,
}

pub enum Mark {
    /// At the left of its baseline.
    Text {
        x: f32,
        y: f32,
        style: Style,
        text: String,
    },
    Rule {
        left: f32,
        right: f32,
        y: f32,
        grey: u8,
    },
}

impl Style {
    pub fn width(self, text: &str) -> f32 {
        runs(text, self.is_bold).iter().map(|run| run.width(self.size)).sum()
    }
}

pub fn draw(pages: &[Vec<Mark>]) -> Vec<u8> {
    let fill = |grey| Some(Fill { paint: luma::Color::new(grey).into(), ..Fill::default() });
    let mut document = krilla::Document::new();
    for marks in pages {
        let mut page = document.start_page_with(PageSettings::from_wh(PAGE.0, PAGE.1).expect("a size"));
        let mut surface = page.surface();
        for mark in marks {
            match mark {
                Mark::Text { x, y, style, text } => {
                    surface.set_fill(fill(style.grey));
                    let mut x = *x;
                    for run in runs(text, style.is_bold) {
                        surface.draw_glyphs(
                            Point::from_xy(x, *y),
                            &run.glyphs(),
                            run.font(),
                            &run.text,
                            style.size,
                            false,
                        );
                        x += run.width(style.size);
                    }
                }
                Mark::Rule { left, right, y, grey } => {
                    let mut rule = PathBuilder::new();
                    rule.push_rect(Rect::from_ltrb(*left, *y, *right, y + 0.5).expect("a rule has a length"));
                    surface.set_fill(fill(*grey));
                    surface.draw_path(&rule.finish().expect("a rectangle"));
                }
            }
        }
        surface.finish();
        page.finish();
    }
    document.finish().expect("each font was tried before it was used")
}
