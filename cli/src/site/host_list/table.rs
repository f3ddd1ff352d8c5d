//! The rows of a CSV file or of a workbook's sheet, below its headings.

use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use calamine::{DataRef, Reader, Xlsx};

/// Of the file. 10,000 hosts take about 2 MiB.
pub const LIMIT: usize = 16 << 20;
const UNPACKED_LIMIT: u128 = 128 << 20;
const ROW_LIMIT: usize = 100_000;
/// How far down the headings are looked for.
const TITLE_ROWS: usize = 100;
const REQUIRED: [&str; 4] = ["site", "host", "bmc", "mac"];

pub struct Cell {
    /// From 0.
    pub column: usize,
    pub text: String,
    pub content: Content,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Text,
    /// The workbook holds a number or a date here, so this may not be what was typed.
    Converted,
    /// A program has written the workbook, and no spreadsheet has computed this yet.
    FormulaWithoutValue,
    /// Such as `#N/A`.
    Error,
}

pub struct Row {
    /// From 1.
    pub number: usize,
    /// Those that are not empty.
    pub cells: Vec<Cell>,
    /// In a CSV file: how many it has, with the empty ones.
    pub width: Option<usize>,
}

pub struct Table {
    pub headings: Row,
    pub rows: Vec<Row>,
}

impl Cell {
    fn new(column: usize, text: &str, content: Content) -> Option<Self> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'));
        (!text.is_empty()).then(|| Self { column, text: text.to_owned(), content })
    }

    /// `API VIP` and `api-vip` are `api_vip`.
    pub fn heading(&self) -> String {
        Vec::from_iter(self.text.split(|c: char| c.is_whitespace() || c == '-')).join("_").to_lowercase()
    }
}

impl Row {
    fn missing_headings(&self) -> Vec<&'static str> {
        REQUIRED.into_iter().filter(|name| self.cells.iter().all(|cell| cell.heading() != *name)).collect()
    }
}

/// The headings of the row that comes nearest to having them all.
fn missing_headings(rows: &[Row]) -> Vec<&'static str> {
    rows.iter().take(TITLE_ROWS).map(Row::missing_headings).min_by_key(Vec::len).unwrap_or(REQUIRED.into())
}

fn below_headings(mut rows: Vec<Row>) -> Result<Table> {
    ensure!(rows.len() <= ROW_LIMIT, "it has over {ROW_LIMIT} rows. Split it");
    let missing = missing_headings(&rows);
    let mut rest = rows.drain(..).skip_while(|row| !row.missing_headings().is_empty());
    let headings = rest.next().filter(|_| missing.is_empty());
    let headings = headings
        .with_context(|| format!("no row has the headings {}. Missing: {}", REQUIRED.join(", "), missing.join(", ")))?;
    Ok(Table { headings, rows: rest.collect() })
}

fn separated(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    reader.into_records().flatten().filter_map(move |record| {
        // The position is that of the empty lines before the record.
        let position = record.position()?;
        let before = text.bytes().skip(position.byte() as usize).take_while(|byte| b"\r\n".contains(byte));
        let number = position.line() as usize + before.filter(|byte| *byte == b'\n').count();
        let cells = Vec::from_iter(
            record.iter().enumerate().filter_map(|(column, text)| Cell::new(column, text, Content::Text)),
        );
        (!cells.is_empty()).then_some(Row { number, cells, width: Some(record.len()) })
    })
}

pub fn from_csv(bytes: &[u8]) -> Result<Table> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let lacks = |separator: &u8| missing_headings(&Vec::from_iter(separated(&text, *separator).take(TITLE_ROWS))).len();
    let separator = b",;\t".iter().copied().min_by_key(lacks).unwrap_or(b',');
    below_headings(separated(&text, separator).take(ROW_LIMIT + 1).collect())
}

/// Cell by cell, since one stray cell far out would make a whole range huge.
fn sheet(workbook: &mut Xlsx<Cursor<&[u8]>>, name: &str) -> Result<Vec<Row>> {
    let (mut reader, mut rows) = (workbook.worksheet_cells_reader(name)?, Vec::<Row>::new());
    while let Some(cell) = reader.next_cell_with_formula_metadata()?.filter(|_| rows.len() <= ROW_LIMIT) {
        let (number, column) = (cell.pos.0 as usize + 1, cell.pos.1 as usize);
        let (text, content) = match cell.value {
            DataRef::String(text) => (text, Content::Text),
            DataRef::SharedString(text) => (text.to_owned(), Content::Text),
            DataRef::Empty if cell.formula.is_some() => ("=".to_owned(), Content::FormulaWithoutValue),
            DataRef::Error(error) => (error.to_string(), Content::Error),
            other => (calamine::Data::from(other).to_string(), Content::Converted),
        };
        match (Cell::new(column, &text, content), rows.last_mut()) {
            (Some(cell), Some(row)) if row.number == number => row.cells.push(cell),
            (Some(cell), _) => rows.push(Row { number, cells: vec![cell], width: None }),
            (None, _) => {}
        }
    }
    Ok(rows)
}

pub fn from_xlsx(bytes: &[u8]) -> Result<Table> {
    let unreadable = "it is no .xlsx workbook, or has a password";
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).context(unreadable)?;
    let sizes = (0..archive.len()).map(|index| archive.by_index_raw(index).map(|file| u128::from(file.size())));
    let size = sizes.sum::<Result<u128, _>>().context(unreadable)?;
    ensure!(size <= UNPACKED_LIMIT, "it unpacks to over {} MiB. Split it", UNPACKED_LIMIT >> 20);
    let mut workbook = Xlsx::new(Cursor::new(bytes)).context(unreadable)?;
    let worksheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == calamine::SheetType::WorkSheet);
    let mut sheets = Vec::new();
    for name in Vec::from_iter(worksheets.map(|sheet| sheet.name.clone())) {
        let rows = sheet(&mut workbook, &name)?;
        sheets.push((missing_headings(&rows).len(), name, rows));
    }
    sheets.sort_by_key(|(missing, ..)| *missing);
    if let [(0, first, _), (0, second, _), ..] = sheets.as_slice() {
        bail!("both the sheets {first} and {second} are host lists. Keep one");
    }
    below_headings(sheets.into_iter().next().map(|(.., rows)| rows).unwrap_or_default())
}
