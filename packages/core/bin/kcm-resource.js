#!/usr/bin/env node
import { resourceCommand } from '../dist/schema/command.js';

process.exitCode = await resourceCommand(process.argv.slice(2), process);
