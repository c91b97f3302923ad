"""DICOM bytes to ROI to network input. Pure functions: no database, model or network."""
