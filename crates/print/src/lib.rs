//! Statements, receipts and invoices as PDF.
