//! Finds a font for each letter: DejaVu Sans, which is built in, or else one of the system's.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use fontdb::{Database, ID, Weight};
use krilla::{
    geom::Point,
    text::{Font, GlyphId, KrillaGlyph, TextDirection},
};
use parking_lot::Mutex;
use rustybuzz::{Direction, Face, Script, ShapePlan, UnicodeBuffer, ttf_parser};
use unicode_bidi::{Level, ParagraphBidiInfo};

type Plan = ((Direction, Script), Arc<ShapePlan>);

struct Typeface {
    face: Face<'static>,
    font: Font,
    /// Making one takes many times as long as shaping a table's cell with it.
    plans: Mutex<Vec<Plan>>,
}

impl Typeface {
    fn new(data: &'static [u8], index: u32) -> Option<Self> {
        Some(Self {
            face: Face::from_slice(data, index)?,
            font: Font::new(data.into(), index)?,
            plans: Mutex::default(),
        })
    }

    fn plan(&self, kind @ (direction, script): (Direction, Script)) -> Arc<ShapePlan> {
        let mut plans = self.plans.lock();
        let known = plans.iter().find(|(its, _)| *its == kind).map(|(_, plan)| plan.clone());
        known.unwrap_or_else(|| {
            let script = Some(script).filter(|script| *script != rustybuzz::script::UNKNOWN);
            plans.push_mut((kind, Arc::new(ShapePlan::new(&self.face, direction, script, None, &[])))).1.clone()
        })
    }

    fn has(&self, letter: char) -> bool {
        self.face.glyph_index(letter).is_some()
    }

    /// A font may forbid that, or be damaged, which shows only as a document is finished.
    fn can_embed(&self, letter: char) -> bool {
        let mut document = krilla::Document::new();
        let mut page = document.start_page();
        let mut surface = page.surface();
        surface.draw_text(
            Point::from_xy(0.0, 0.0),
            self.font.clone(),
            10.0,
            &letter.to_string(),
            false,
            TextDirection::Auto,
        );
        surface.finish();
        page.finish();
        document.finish().is_ok()
    }
}

static BUILT_IN: LazyLock<[Typeface; 2]> = LazyLock::new(|| {
    [dejavu::sans::regular(), dejavu::sans::bold()].map(|data| Typeface::new(data, 0).expect("a font"))
});

/// It is read only once a letter needs it.
struct System {
    database: Database,
    /// In a fixed order, so that a letter always gets the same font: plain sans-serif ones first.
    order: Vec<ID>,
    /// They are kept for good. There are at most as many as are installed.
    loaded: BTreeMap<ID, Option<&'static Typeface>>,
    by_letter: BTreeMap<char, Option<&'static Typeface>>,
}

static SYSTEM: LazyLock<Mutex<System>> = LazyLock::new(|| {
    let mut database = Database::new();
    database.load_system_fonts();
    let mut faces = Vec::from_iter(database.faces());
    faces.sort_by_key(|face| {
        let name = &face.post_script_name;
        let is_plain = face.weight == Weight::NORMAL && face.style == fontdb::Style::Normal;
        (!is_plain, !name.contains("Sans"), face.monospaced, name)
    });
    let order = faces.iter().map(|face| face.id).collect();
    Mutex::new(System { database, order, loaded: BTreeMap::new(), by_letter: BTreeMap::new() })
});

impl System {
    fn typeface_for(&mut self, letter: char) -> Option<&'static Typeface> {
        let Self { database, order, loaded, by_letter } = self;
        let has_outline = |data: &[u8], index| {
            let face = ttf_parser::Face::parse(data, index).ok()?;
            let tables = face.tables();
            face.glyph_index(letter).filter(|_| tables.glyf.is_some() || tables.cff.is_some())
        };
        let load = |data: &[u8], index| Typeface::new(data.to_vec().leak(), index).filter(|it| it.can_embed(letter));
        *by_letter.entry(letter).or_insert_with(|| {
            let mut fitting = order.iter().filter(|id| database.with_face_data(**id, has_outline).flatten().is_some());
            fitting.find_map(|id| {
                *loaded.entry(*id).or_insert_with(|| Some(&*Box::leak(Box::new(database.with_face_data(*id, load)??))))
            })
        })
    }
}

/// Text of one font and one direction.
pub struct Run {
    pub text: String,
    is_right_to_left: bool,
    typeface: &'static Typeface,
    is_built_in: bool,
}

impl Run {
    pub fn font(&self) -> Font {
        self.typeface.font.clone()
    }

    /// From left to right, each with the bytes of the text that it stands for.
    pub fn glyphs(&self) -> Vec<KrillaGlyph> {
        let (Typeface { face, .. }, mut buffer) = (self.typeface, UnicodeBuffer::new());
        buffer.push_str(&self.text);
        buffer.guess_segment_properties();
        if self.is_right_to_left {
            buffer.set_direction(Direction::RightToLeft);
        }
        let shaped =
            rustybuzz::shape_with_plan(face, &self.typeface.plan((buffer.direction(), buffer.script())), buffer);
        let mut starts = Vec::from_iter(shaped.glyph_infos().iter().map(|glyph| glyph.cluster as usize));
        starts.sort_unstable();
        let glyphs = shaped.glyph_infos().iter().zip(shaped.glyph_positions()).map(|(glyph, place)| {
            let start = glyph.cluster as usize;
            let end = starts.get(starts.partition_point(|other| *other <= start)).map_or(self.text.len(), |next| *next);
            let [advance, x, y, fall] = [place.x_advance, place.x_offset, place.y_offset, place.y_advance]
                .map(|units| units as f32 / face.units_per_em() as f32);
            KrillaGlyph::new(GlyphId::new(glyph.glyph_id), advance, x, y, fall, start..end, None)
        });
        glyphs.collect()
    }

    pub fn width(&self, size: f32) -> f32 {
        let face = &self.typeface.face;
        // Shaping takes far longer, and changes little in the built-in font's Latin, Greek and Cyrillic.
        let units: f32 = if self.is_built_in && !self.is_right_to_left {
            let glyphs = self.text.chars().map(|letter| face.glyph_index(letter).unwrap_or_default());
            glyphs.filter_map(|glyph| face.glyph_hor_advance(glyph)).map(f32::from).sum()
        } else {
            let mut buffer = UnicodeBuffer::new();
            buffer.push_str(&self.text);
            rustybuzz::shape(face, &[], buffer).glyph_positions().iter().map(|glyph| glyph.x_advance as f32).sum()
        };
        units * size / face.units_per_em() as f32
    }
}

/// From left to right. A letter that no font has is spelt out, as `[U+4E2D]`, so that it is not lost.
pub fn runs(text: &str, is_bold: bool) -> Vec<Run> {
    let usual = &BUILT_IN[usize::from(is_bold)];
    let run = |text, typeface, is_right_to_left| Run {
        text,
        is_right_to_left,
        typeface,
        is_built_in: std::ptr::eq(typeface, usual),
    };
    if text.is_ascii() {
        return vec![run(text.into(), usual, false)];
    }
    let (levels, parts) = ParagraphBidiInfo::new(text, Some(Level::ltr())).visual_runs(0..text.len());
    let mut all = Vec::new();
    for part in parts {
        let (mut runs, is_right_to_left) = (Vec::<Run>::new(), levels[part.start].is_rtl());
        for letter in text[part].chars() {
            let found = if usual.has(letter) { Some(usual) } else { SYSTEM.lock().typeface_for(letter) };
            let (typeface, shown) =
                found.map_or((usual, format!("[U+{:04X}]", u32::from(letter))), |it| (it, letter.into()));
            match runs.last_mut().filter(|last| std::ptr::eq(last.typeface, typeface)) {
                Some(last) => last.text += &shown,
                None => runs.push(run(shown, typeface, is_right_to_left)),
            }
        }
        if is_right_to_left {
            runs.reverse();
        }
        all.append(&mut runs);
    }
    all
}
