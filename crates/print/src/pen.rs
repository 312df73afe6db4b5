//! Measures text, and draws pages that are laid out.

use std::sync::LazyLock;

use krilla::{
    color::luma,
    geom::{PathBuilder, Point, Rect},
    page::PageSettings,
    paint::Fill,
    text::{Font, TextDirection},
};
use ttf_parser::Face;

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

fn typefaces() -> [&'static [u8]; 2] {
    [dejavu::sans::regular(), dejavu::sans::bold()]
}

impl Style {
    pub fn width(self, text: &str) -> f32 {
        static FACES: LazyLock<[Face; 2]> =
            LazyLock::new(|| typefaces().map(|font| Face::parse(font, 0).expect("a font")));
        let face = &FACES[usize::from(self.is_bold)];
        let advances =
            text.chars().filter_map(|letter| face.glyph_hor_advance(face.glyph_index(letter).unwrap_or_default()));
        advances.map(f32::from).sum::<f32>() * self.size / f32::from(face.units_per_em())
    }
}

pub fn draw(pages: &[Vec<Mark>]) -> Vec<u8> {
    let fonts = typefaces().map(|font| Font::new(font.into(), 0).expect("a font"));
    let fill = |grey| Some(Fill { paint: luma::Color::new(grey).into(), ..Fill::default() });
    let mut document = krilla::Document::new();
    for marks in pages {
        let mut page = document.start_page_with(PageSettings::from_wh(PAGE.0, PAGE.1).expect("a size"));
        let mut surface = page.surface();
        for mark in marks {
            match mark {
                Mark::Text { x, y, style, text } => {
                    let font = fonts[usize::from(style.is_bold)].clone();
                    surface.set_fill(fill(style.grey));
                    surface.draw_text(Point::from_xy(*x, *y), font, style.size, text, false, TextDirection::Auto);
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
    document.finish().expect("plain text in our own fonts")
}
