"""The DICOM door: images and marks in, structured reports out."""
