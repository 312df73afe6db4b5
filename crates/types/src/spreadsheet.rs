//! CSV in which text stays text.
//!
//! The `csv` crate cannot quote one field by choice, which a semicolon needs: much of Europe's Excel splits there.

/// What a spreadsheet would run gets an apostrophe before it. So does an apostrophe, or two names could become one.
pub fn push_text(line: &mut String, text: &str) {
    let guard = if text.starts_with(['=', '+', '-', '@', '\'']) { "'" } else { "" };
    if text.bytes().any(|byte| matches!(byte, b',' | b';' | b'"' | ..b' ')) {
        line.extend(["\"", guard, &text.replace('"', "\"\""), "\""]);
    } else {
        line.extend([guard, text]);
    }
}

/// With its line end, from cells of no known type. A negative number stays a number, and `-0042` is none.
pub fn csv_line(cells: impl IntoIterator<Item: AsRef<str>>) -> String {
    let mut line = String::new();
    for cell in cells {
        let text = cell.as_ref();
        let is_code = matches!(text.as_bytes(), [b'-', b'0', b'0'..=b'9', ..]);
        let is_negative = text.starts_with('-') && !is_code && text.parse().is_ok_and(f64::is_finite);
        if is_negative {
            line.push_str(text)
        } else {
            push_text(&mut line, text)
        }
        line.push(',');
    }
    line.pop();
    // Readers pass over an empty line.
    if line.is_empty() { "\"\"\n".into() } else { line + "\n" }
}
